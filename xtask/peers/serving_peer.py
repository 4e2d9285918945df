"""A gallery over HTTP as it is usually built in Python: FastAPI, ONNX Runtime and FAISS. `serving.py` starts it.

It is given the model as a plain export of DINOv2, and a file of the enrolled embeddings with their labels.
"""

import argparse
import io
from typing import Any

import faiss
import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from PIL import Image, ImageOps

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def pixels_of(file: bytes) -> np.ndarray:
    """A photo as DINOv2 takes it: the central 224 pixels of its shorter side scaled to 256."""
    photo = Image.open(io.BytesIO(file)).convert("RGB")
    square = ImageOps.fit(photo, (256, 256), Image.Resampling.BICUBIC).crop((16, 16, 240, 240))
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]


def application(model: str, known: str, threads: int) -> FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    arrays = np.load(known)
    names, classes = np.unique(arrays["labels"], return_inverse=True)
    rows = arrays["embeddings"].astype(np.float32)
    faiss.normalize_L2(rows)
    templates = np.stack([rows[classes == number].mean(0) for number in range(len(names))])
    faiss.normalize_L2(templates)
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(templates.shape[1])
    index.add(templates)
    server = FastAPI()

    def answer(file: bytes) -> dict[str, Any]:
        embedding = session.run(None, {session.get_inputs()[0].name: pixels_of(file)})[0]
        faiss.normalize_L2(embedding)
        scores, best = index.search(embedding, 3)
        found = zip(names[best[0]].tolist(), scores[0].tolist(), strict=True)
        return {"queries": [{"candidates": [{"label": label, "score": score} for label, score in found]}]}

    @server.post("/v1/identify")
    async def identify(request: Request) -> dict[str, Any]:
        return await run_in_threadpool(answer, await request.body())

    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("known")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True, help="ONNX Runtime's threads for one request")
    given = parser.parse_args()
    uvicorn.run(application(given.model, given.known, given.threads), port=given.port, log_level="error")


if __name__ == "__main__":
    main()
