import multiprocessing
import pickle
import signal
import subprocess
import sys
import warnings

import multiverse as mv
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

X, Y = load_wine(return_X_y=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [mv.LMNN(), mv.Cosine(), mv.JointBayesian(), mv.NeighboursClassifier()], ids=repr)
def test_scikit_learn_finds_no_fault(estimator):
    checks = check_estimator(estimator, on_fail=None)
    assert [(it["check_name"], it["exception"]) for it in checks if it["status"] == "failed"] == []


def test_lmnn_helps_on_wine_in_two_processes():
    assert cross_val_score(make_pipeline(mv.LMNN(), KNeighborsClassifier(3)), X, Y, n_jobs=2).mean() > 0.94
    grid = {"scorer__geometry": ["elliptic", "hyperbolic"]}
    assert GridSearchCV(mv.NeighboursClassifier(mv.LMNN()), grid, n_jobs=2).fit(X, Y).best_score_ > 0.93


def test_scores_distances_and_features_agree():
    flat, curved = mv.LMNN(dimensions=4).fit(X, Y), mv.LMNN("elliptic").fit(X[::2], Y[::2])
    np.testing.assert_allclose(flat.distances(X[:9], X[9:]), cdist(flat.transform(X[:9]), flat.transform(X[9:])))
    np.testing.assert_allclose(curved.pair_score(X[:9], X[9:18]), curved.score_matrix(X[:9], X[9:18]).diagonal())
    np.testing.assert_allclose(mv.Cosine(raw=True).fit(X).score_matrix(X), 1 - cdist(X, X, "cosine"))
    assert not hasattr(curved, "transform") and len(flat.get_feature_names_out()) == 4
    theirs = KNeighborsClassifier(1, metric="precomputed").fit(curved.distances(X[::2]), Y[::2])
    ours = mv.NeighboursClassifier(mv.LMNN("elliptic"), k=1).fit(X[::2], Y[::2])
    assert (ours.predict(X[1::2]) == theirs.predict(curved.distances(X[1::2], X[::2]))).all()


def test_layouts_and_label_types_change_nothing():
    single = X.astype(np.float32)
    expected, words = mv.LMNN().fit(single.astype(float), Y).transform(single), np.array(["a", "b", "c"])[Y]
    for rows, labels in [
        (np.asfortranarray(single), words),
        (np.repeat(single, 2, 1)[:, ::2], pd.Categorical(words)),
        (single.astype(">f8"), [(label, "x") for label in Y]),
        (pd.DataFrame(single), pd.DataFrame(Y.astype(float))),
    ]:
        np.testing.assert_array_equal(mv.LMNN().fit(rows, labels).transform(rows), expected)


@pytest.mark.filterwarnings("ignore::multiverse.MultiverseWarning")
@pytest.mark.parametrize(
    ("scorer", "kind"), [(mv.LMNN("mixture"), "lmnn --geometry mixture"), (mv.JointBayesian(), "joint-bayesian")]
)
def test_files_and_pickles_are_the_commands_scorer(command, scorer, kind):
    table = load_wine(as_frame=True).data
    table.assign(label=Y).to_csv("wine.csv", index=False)
    command(f"fit {kind} wine.csv --out theirs")
    scorer.fit(table, Y).save("ours")
    expected = scorer.score_matrix(table)
    for other in (mv.load("theirs"), mv.load("ours"), pickle.loads(pickle.dumps(scorer))):
        assert type(other) is type(scorer)
        np.testing.assert_allclose(other.score_matrix(table), expected, atol=1e-6)
    assert command("search ours wine.csv wine.csv")["queries"][0]["neighbours"][0]["score"] == pytest.approx(
        expected[0].max(), abs=1e-5
    )
    with pytest.raises(mv.Error, match="wine.csv"):
        scorer.save("wine.csv")


def test_bad_input_is_an_exception_and_doubt_a_warning():
    for wrong, words in [
        (lambda: mv.LMNN("round").fit(X, Y), "flat, elliptic"),
        (lambda: mv.LMNN(targets=-1).fit(X, Y), "targets"),
        (lambda: mv.LMNN(targets=0).fit(X, Y), "target"),
        (lambda: mv.LMNN().fit(X, Y[1:]), "177"),
        (lambda: mv.LMNN().fit(X, Y).pair_score(X, X[1:]), "score_matrix"),
        (lambda: mv.load("nowhere"), "nowhere"),
    ]:
        with pytest.raises(mv.Error, match=words):
            wrong()
    refitted = mv.LMNN().fit(X, Y)
    with pytest.raises(mv.Error):
        refitted.fit(X, Y[:3])
    assert not hasattr(refitted, "scorer_")
    with pytest.warns(mv.MultiverseWarning) as caught:
        assert mv.LMNN().fit(X, [None, *Y[1:]]).report_.rows == 177
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"), pytest.raises(mv.MultiverseWarning):
        mv.LMNN().fit(X, [np.nan, *Y[1:]])


def rows_fitted():
    return mv.LMNN().fit(X, Y).report_.rows


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_process_fits_too():
    expected = rows_fitted()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(rows_fitted).get(60) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_long_fit_shows_progress_frees_other_threads_and_stops_on_ctrl_c():
    script = """
import signal, sys, threading, time, numpy as np, multiverse as mv
signal.signal(signal.SIGINT, signal.default_int_handler)
random, scorer = np.random.default_rng(0), mv.LMNN(iterations=10**6, passes=1000)
threading.Timer(2.2, lambda: print("awake", file=sys.stderr, flush=True)).start()
try:
    scorer.fit(random.normal(size=(2000, 30)), random.integers(9, size=2000))
except KeyboardInterrupt:
    print("stopped", "torch" in sys.modules)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        heard = b""
        while not (b"%" in heard and b"awake" in heard) and (letter := child.stderr.read(1)):
            heard += letter
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == b"stopped False\n"
