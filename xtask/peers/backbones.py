"""A pretrained model in timm or transformers.

speed MODEL             prints the JSON key of `multiverse bench`, for the faster memory layout
onnx MODEL              the same for ONNX Runtime
agreement MODEL BINARY FOLDER   compares its embeddings of FOLDER's images with those of a multiverse binary
"""

import argparse
import importlib
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from networks import keep_freed_memory, median_seconds, peak_mib
from PIL import Image


@dataclass(frozen=True)
class Peer:
    network: torch.nn.Module
    embed: Callable[[torch.Tensor], torch.Tensor]
    preprocess: Callable[[Image.Image], torch.Tensor]
    unscaled_side: int


def load(name: str) -> Peer:
    if name.startswith("timm/"):
        network = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0).eval()
        steps = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
        return Peer(network, network, steps, steps.transforms[0].size)
    network = transformers.AutoModel.from_pretrained(name).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    return Peer(
        network,
        lambda images: network(images).pooler_output,
        lambda image: processor(image, return_tensors="pt").pixel_values[0],
        processor.size["shortest_edge"],
    )


def speed(peer: Peer, batch: int, steps: int) -> dict[str, float | None]:
    def in_layout(layout: torch.memory_format) -> float:
        peer.network.to(memory_format=layout)
        images = torch.rand(batch, 3, 224, 224).to(memory_format=layout)
        return batch / median_seconds(lambda: peer.embed(images), steps, "cpu")

    fastest = max(map(in_layout, (torch.contiguous_format, torch.channels_last)))
    return {"embed_images_per_second": fastest, "peak_mib": peak_mib()}


def onnx_speed(peer: Peer, batch: int, steps: int) -> dict[str, float | None]:
    runtime = importlib.import_module("onnxruntime")
    images = torch.rand(batch, 3, 224, 224)
    with tempfile.TemporaryDirectory() as scratch:
        torch.onnx.export(peer.network, (images,), f"{scratch}/model.onnx", input_names=["images"], dynamo=False)
        session = runtime.InferenceSession(f"{scratch}/model.onnx")
    seconds = median_seconds(lambda: session.run(None, {"images": images.numpy()}), steps, "cpu")
    return {"embed_images_per_second": batch / seconds, "peak_mib": None}


def both_embeddings(peer: Peer, command: list[str], folder: Path) -> tuple[np.ndarray, np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*command, str(folder), "--out", f"{scratch}/ours.npz"], check=True, stdout=subprocess.DEVNULL)
        ours = dict(np.load(f"{scratch}/ours.npz"))
    files = (next(folder.rglob(name)) for name in ours["ids"].tolist())
    theirs = [peer.embed(peer.preprocess(Image.open(file).convert("RGB"))[None])[0].numpy() for file in files]
    return ours["embeddings"], np.stack(theirs)


def agreement(peer: Peer, command: list[str], folder: Path) -> dict[str, float]:
    ours, theirs = both_embeddings(peer, command, folder)
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    # Lossless copies that need no scaling give both sides the same input tensor.
    with tempfile.TemporaryDirectory() as copies:
        for number, file in enumerate(file for file in sorted(folder.rglob("*")) if file.is_file()):
            Image.open(file).convert("RGB").resize((peer.unscaled_side,) * 2).save(f"{copies}/{number}.png")
        ours, theirs = both_embeddings(peer, command, Path(copies))
    return {"least_cosine": float(cosines.min()), "largest_difference": float(np.abs(ours - theirs).max())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=("speed", "onnx", "agreement"))
    parser.add_argument("model", help="hf:OWNER/NAME")
    parser.add_argument("binary", nargs="?")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--precision", choices=("f32", "bf16"), default="f32")
    flags = parser.parse_args()
    if flags.job == "agreement" and flags.folder is None:
        parser.error("agreement needs a binary and a folder of images")
    keep_freed_memory()
    chosen = load(flags.model.removeprefix("hf:"))
    with (
        torch.inference_mode(flags.job != "onnx"),
        torch.autocast("cpu", torch.bfloat16, enabled=flags.precision == "bf16"),
    ):
        if flags.job != "agreement":
            print(json.dumps((speed if flags.job == "speed" else onnx_speed)(chosen, flags.batch, flags.steps)))
        else:
            command = [flags.binary, "embed", "--quiet", "--framing", "crop", flags.model]
            print(json.dumps(agreement(chosen, command, flags.folder)))
