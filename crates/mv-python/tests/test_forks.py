"""A forked child inherits pools of threads without their threads. Each script must end, and not hang."""

import os
import subprocess
import sys

import pytest

START = """
import os, signal, warnings
import multiverse as mv, numpy as np
warnings.simplefilter("ignore")
random = np.random.default_rng(0)
labels = np.repeat(np.arange(20), 6)
photos = random.integers(255, size=(120, 16, 16, 3)).astype("u1")
def train(out, **options):
    mv.train(photos, labels, out=out, size=16, epochs=1, batch=20, keep="last", **options)
"""
IN_PARENT_AND_CHILD = """
expected = work()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if np.allclose(work(), expected, atol=1e-4) else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
OPENS_ONNX = """
def work():
    return mv.Embedder("model.onnx").embed(photos)
"""
TRAINS_WITH_MUON = """
def work():
    train(f"model{os.getpid()}", optimiser="muon")
    return mv.Embedder(f"model{os.getpid()}").embed(photos)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there is forking usual")


def run(script):
    subprocess.run([sys.executable, "-c", START + script], check=True)


def test_a_child_opens_an_onnx_model_after_its_parent(command):
    run("train('model', width=0.25)")
    command("export model --out model.onnx")
    run(OPENS_ONNX + IN_PARENT_AND_CHILD)


def test_a_child_trains_with_muon_after_its_parent(command):
    run(TRAINS_WITH_MUON + IN_PARENT_AND_CHILD)


@pytest.mark.skipif("PG_CLUSTER_CONF_ROOT" not in os.environ, reason="needs PostgreSQL, from pg_virtualenv")
def test_a_parent_and_its_child_both_use_a_gallery_in_postgresql():
    run(
        """
address = "postgres://{PGUSER}:{PGPASSWORD}@localhost:{PGPORT}/{PGDATABASE}?gallery=forks".format(**os.environ)
gallery = mv.Gallery(address)
assert os.environ["PGPASSWORD"] not in repr(gallery)
vectors = random.normal(size=(120, 8))
gallery.enrol(vectors, labels)
expected = str(gallery.identify(vectors[:1]))
child = os.fork()
signal.alarm(60)
is_right = all(str(gallery.identify(vectors[:1])) == expected for _ in range(200))
if child == 0:
    os._exit(0 if is_right else 1)
assert is_right and os.waitpid(child, 0)[1] == 0
"""
    )
