"""ONNX in and out. Prints, for each model, the largest difference between two embeddings of the same pixels.

Where the embeddings have values beyond 1, it is a share of the largest.

in BINARY NAME...     timm networks with random weights, exported by PyTorch: multiverse against PyTorch
out BINARY MODEL...   whatever `multiverse export` takes: ONNX Runtime against `multiverse embed`
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import timm
import torch
from PIL import Image

IMAGES = 3


def run(*command: str | Path) -> None:
    subprocess.run([*command, "--quiet"], check=True, stdout=subprocess.DEVNULL)


def pictures(folder: Path, channels: int, side: int) -> np.ndarray:
    """Writes lossless images, and gives their pixels channels first."""
    folder.mkdir()
    coarse = np.random.default_rng(0).integers(256, size=(IMAGES, 9, 9, channels), dtype=np.uint8)
    images = [Image.fromarray(pixels.squeeze()).resize((side, side)) for pixels in coarse]
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png")
    return np.stack([np.atleast_3d(image).transpose(2, 0, 1) for image in images]).astype(np.float32)


def difference(binary: str, arguments: list[str | Path], theirs: np.ndarray, scratch: Path) -> float:
    run(binary, "embed", *arguments, "--out", scratch / "rows.npz")
    return float(np.abs(np.load(scratch / "rows.npz")["embeddings"] - theirs).max() / max(1, np.abs(theirs).max()))


def imported(binary: str, name: str, scratch: Path) -> float:
    torch.manual_seed(0)
    network, model = timm.create_model(name, num_classes=0), scratch / "model.onnx"
    images = (torch.from_numpy(pictures(scratch / "images", 3, 224)) - 120) / 60
    with torch.no_grad():
        # Untrained batch normalisation would let the embeddings shrink to nothing.
        torch.optim.swa_utils.update_bn([images], network)
        theirs = network.eval()(images).numpy()
    torch.onnx.export(network, (images,), model, dynamic_shapes=({0: "n"},), verbose=False)
    return difference(binary, [model, scratch / "images", "--input-mean", "120", "--input-std", "60"], theirs, scratch)


def exported(binary: str, name: str, scratch: Path) -> float:
    model = scratch / "model.onnx"
    run(binary, "export", name, "--out", model)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    given = session.get_inputs()[0]
    if given.name == "features":
        values, data = np.random.default_rng(0).normal(size=(IMAGES, given.shape[1])), scratch / "features.npy"
        np.save(data, values)
    else:
        values, data = pictures(scratch / "images", *given.shape[1:3]), scratch / "images"
    theirs = session.run(["embeddings"], {given.name: values.astype(np.float32)})[0]
    # A pretrained model would enlarge the images and cut out their centre.
    is_pretrained = given.name == "images" and "centre_cut" in session.get_modelmeta().custom_metadata_map["multiverse"]
    return difference(binary, [name, data, *["--framing", "stretch"] * is_pretrained], theirs, scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("direction", choices=("in", "out"))
    parser.add_argument("binary")
    parser.add_argument("models", nargs="+")
    flags = parser.parse_args()
    check = imported if flags.direction == "in" else exported
    for each in flags.models:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps({"model": each, "largest_difference": check(flags.binary, each, Path(folder))}))
