"""Usage: search.py GALLERY QUERIES. Generates the two .npz files, and times three ways to search them by cosine.

Each time includes reading the files and scaling the rows. `product` only multiplies, and finds no neighbours.
"""

import json
import sys
from collections.abc import Callable
from time import perf_counter

import faiss
import numpy as np

K = 10
QUERIES_AT_ONCE = 500


def by_numpy(gallery: np.ndarray, queries: np.ndarray, keep: Callable[[np.ndarray], object]) -> object:
    scores = np.empty((QUERIES_AT_ONCE, len(gallery)), np.float32)
    return [keep(np.matmul(block, gallery.T, out=scores)) for block in queries.reshape(-1, len(scores), 384)]


def best(scores: np.ndarray) -> object:
    return [np.argpartition(row, -K)[-K:].copy() for row in scores]


def by_faiss(gallery: np.ndarray, queries: np.ndarray) -> object:
    index = faiss.IndexFlatIP(gallery.shape[1])
    index.add(gallery)
    return index.search(queries, K)


def seconds(search: Callable[[np.ndarray, np.ndarray], object], files: list[str]) -> float:
    start = perf_counter()
    sets = [np.load(file)["embeddings"] for file in files]
    for rows in sets:
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    search(*sets)
    return perf_counter() - start


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for path, count in zip(sys.argv[1:], (200_000, 4_000), strict=True):
        np.savez(path, embeddings=random.standard_normal((count, 384), np.float32))
    ways: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
        "product": lambda gallery, queries: by_numpy(gallery, queries, len),
        "numpy": lambda gallery, queries: by_numpy(gallery, queries, best),
        "faiss": by_faiss,
    }
    print(json.dumps({name: seconds(way, sys.argv[1:]) for name, way in ways.items()}))
