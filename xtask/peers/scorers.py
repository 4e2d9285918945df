"""Usage: scorers.py joint-bayesian|lmnn FILE. Generates data, saves it as FILE, and times a peer's fit to it."""

import importlib.metadata
import json
import runpy
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from unittest.mock import MagicMock

import numpy as np


def gaussian_classes(file: str, rows: int, dimensions: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping classes of unequal size, which differ in a few directions more than in the others."""
    random = np.random.default_rng(1)
    labels = random.integers(0, classes, rows)
    centres = random.normal(size=(classes, dimensions)) * np.geomspace(1.0, 0.05, dimensions)
    distortion = np.eye(dimensions) + random.normal(scale=0.5 / dimensions**0.5, size=(dimensions, dimensions))
    vectors = ((centres[labels] + random.normal(size=(rows, dimensions))) @ distortion).astype(np.float32)
    np.savez(file, embeddings=vectors, labels=labels)
    return vectors.astype(np.float64), labels


def speechbrain(file: str) -> Callable[[], object]:
    """Full-rank PLDA with its default of ten iterations."""
    vectors, labels = gaussian_classes(file, 200_000, 256, 5_000)
    # Importing the package would need PyTorch, which this one file does not.
    source = importlib.metadata.distribution("speechbrain").locate_file("speechbrain/processing/PLDA_LDA.py")
    names = runpy.run_path(str(source))
    unset = np.array([None] * len(labels))
    statistics = names["StatObject_SB"](
        modelset=labels,
        segset=np.arange(len(labels)),
        start=unset,
        stop=unset,
        stat0=np.ones((len(labels), 1)),
        stat1=vectors,
    )
    return partial(names["PLDA"](rank_f=vectors.shape[1]).plda, statistics)


def pylmnn(file: str) -> Callable[[], object]:
    """Three targets on standardised features, as ours has."""
    vectors, labels = gaussian_classes(file, 10_000, 50, 10)
    # Its search for settings, which is not used, depends on an abandoned package.
    sys.modules.update(dict.fromkeys(["GPyOpt", "GPyOpt.methods"], MagicMock()))
    learner = importlib.import_module("pylmnn").LargeMarginNearestNeighbor(n_neighbors=3, random_state=0)
    return partial(learner.fit, (vectors - vectors.mean(axis=0)) / vectors.std(axis=0), labels)


if __name__ == "__main__":
    kind, path = sys.argv[1:]
    fit = {"joint-bayesian": speechbrain, "lmnn": pylmnn}[kind](path)
    start = perf_counter()
    fit()
    print(json.dumps({"seconds": perf_counter() - start}))
