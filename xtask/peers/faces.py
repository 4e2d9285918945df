"""Times `multiverse embed --faces` beside the same steps in OpenCV and ONNX Runtime, and compares their embeddings.

The recogniser takes RGB from 0 to 255. The peer gets a process for each core, which is its fastest arrangement.
"""

import argparse
import functools
import json
import multiprocessing
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

STRIDES = (8, 16, 32)
LEAST_SCORE, MOST_OVERLAP = 0.5, 0.3
BATCH = 16


@functools.cache
def session(model: Path) -> onnxruntime.InferenceSession:
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def central_landmarks(detector: onnxruntime.InferenceSession, photo: np.ndarray) -> np.ndarray:
    height, width = photo.shape[:2]
    padded = cv2.copyMakeBorder(photo, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
    names = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox", "kps")]
    outputs = detector.run(names, {"input": cv2.dnn.blobFromImage(padded)})
    scores, boxes, points = [], [], []
    for level, stride in enumerate(STRIDES):
        is_face, is_object, box, offsets = (output[0] for output in outputs[4 * level : 4 * level + 4])
        score = np.sqrt(is_face * is_object)[:, 0]
        for cell in np.flatnonzero(score >= LEAST_SCORE):
            corner, sides = np.array(divmod(cell, padded.shape[1] // stride)[::-1]), np.exp(box[cell, 2:]) * stride
            scores.append(float(score[cell]))
            boxes.append([*((corner + box[cell, :2]) * stride - sides / 2), *sides])
            points.append((corner + offsets[cell].reshape(5, 2)) * stride)
    distances = [np.hypot(x + (across - width) / 2, y + (down - height) / 2) for x, y, across, down in boxes]
    return points[min(cv2.dnn.NMSBoxes(boxes, scores, LEAST_SCORE, MOST_OVERLAP), key=distances.__getitem__)]


def aligned(photo: np.ndarray, found: np.ndarray, template: np.ndarray, side: int) -> np.ndarray:
    source, target = found @ [1, 1j], template @ [1, 1j]
    centred = source - source.mean()
    factor = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - factor * source.mean()
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    return cv2.warpAffine(photo, matrix, (side, side))


def embed(flags: argparse.Namespace, files: list[Path]) -> np.ndarray:
    detector, recogniser = session(flags.detector), session(flags.recogniser)
    images, template = recogniser.get_inputs()[0], np.array(flags.landmarks.split(","), float).reshape(5, 2)
    photos = [cv2.imread(str(file)) for file in files]
    faces = [aligned(photo, central_landmarks(detector, photo), template, images.shape[-1]) for photo in photos]
    return recogniser.run(None, {images.name: cv2.dnn.blobFromImages(faces, swapRB=True)})[0]


def compare(flags: argparse.Namespace) -> dict[str, float]:
    command = [flags.binary, "embed", flags.recogniser, flags.photos, "--faces", "--detector", flags.detector]
    command += ["--input-mean", "0", "--input-std", "1", "--landmarks", flags.landmarks, "--quiet"]
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        subprocess.run([*command, "--out", f"{scratch}/ours.npz"], check=True, stdout=subprocess.DEVNULL)
        our_seconds, ours = time.perf_counter() - start, dict(np.load(f"{scratch}/ours.npz"))
    by_name = {file.name: file for file in flags.photos.rglob("*")}
    files = [by_name[Path(name).name] for name in ours["ids"].tolist()]
    start = time.perf_counter()
    with multiprocessing.Pool() as pool:
        batches = [files[first : first + BATCH] for first in range(0, len(files), BATCH)]
        theirs = np.concatenate(pool.map(functools.partial(embed, flags), batches))
    their_seconds, rows = time.perf_counter() - start, ours["embeddings"]
    cosines = (rows * theirs).sum(1) / np.linalg.norm(rows, axis=1) / np.linalg.norm(theirs, axis=1)
    return {
        "photos_per_second": len(files) / our_seconds,
        "peer_photos_per_second": len(files) / their_seconds,
        "median_cosine": float(np.median(cosines)),
        "least_cosine": float(cosines.min()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for path in ("binary", "recogniser", "detector", "photos"):
        parser.add_argument(path, type=Path)
    parser.add_argument("landmarks", help="x1,y1,...,x5,y5")
    print(json.dumps(compare(parser.parse_args())))
