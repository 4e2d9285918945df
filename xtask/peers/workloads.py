"""Usage: workloads.py BINARY. Times the commands that have no peer, on generated data. It needs NumPy, and Linux."""

import os
import subprocess
import sys
import tempfile
from statistics import median
from time import perf_counter

import numpy as np

ROUNDS = 3


def unequal(classes: int, rows: int) -> np.ndarray:
    """Every class has a row, and the other rows go to the k-th class in proportion to 1/k."""
    shares = 1 / np.arange(1, classes + 1)
    return 1 + np.random.default_rng(0).multinomial(rows - classes, shares / shares.sum())


WORKLOADS = [
    ("fit joint-bayesian --out scorer.safetensors", unequal(400, 2000), 768),
    ("fit joint-bayesian --out scorer.safetensors", unequal(1000, 2000), 768),
    ("fit joint-bayesian --out scorer.safetensors", np.full(12, 5), 8192),
    ("compare --out scorer.safetensors", np.full(50, 10), 128),
    ("eval retrieval", np.full(2, 10_000), 128),
]


def save(file: str, sizes: np.ndarray, dimensions: int) -> None:
    """Overlapping classes, which differ in a few directions more than in the others."""
    random, labels = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), dimensions)) * np.geomspace(1.0, 0.05, dimensions)
    vectors = centres[labels] + random.normal(size=(len(labels), dimensions))
    np.savez(file, embeddings=vectors.astype(np.float32), labels=labels)


def measure(command: list[str], folder: str) -> tuple[float, float, float]:
    """Seconds on the clock and on the processors, and the peak in MiB, which is never below this script's own."""
    start = perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    for arguments, sizes, dimensions in WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            save(f"{scratch}/data.npz", sizes, dimensions)
            command = [os.path.abspath(sys.argv[1]), *arguments.split(), "data.npz"]
            clock, processor, peak = map(median, zip(*(measure(command, scratch) for _ in range(ROUNDS)), strict=True))
        print(f"{arguments}, {sum(sizes)} x {dimensions} in {len(sizes)} classes: ", end="")
        print(f"{clock:.2f} s, {processor:.2f} processor s, {peak:.0f} MiB", flush=True)
