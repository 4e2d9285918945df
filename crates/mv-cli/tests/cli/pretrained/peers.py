"""Writes peers.json: what timm and transformers make of weights and images that follow from a formula.

So the tests need no download, and no large file. `models.rs` has the same formulas.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

IMAGE_SIZES = [(61, 47), (40, 90), (20, 25), (200, 150)]
MEAN, DEVIATION = [0.5, 0.4, 0.3], [0.2, 0.25, 0.3]


def noise(seed: int, count: int) -> np.ndarray:
    """From -1 to 1."""
    mixed = (np.arange(count, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(40)).astype(np.float32) / 2**23 - 1


def picture(width: int, height: int) -> Image.Image:
    """Sharp stripes, on which a filter overshoots."""
    y, x, channel = np.indices((height, width, 3))
    return Image.fromarray((255 * ((x * (5 + channel) + y * y // 7) // 32 % 2)).astype(np.uint8))


def filled(tensors: dict[str, torch.Tensor]) -> list[tuple[str, list[int], float, float]]:
    """Fills the tensors, and lists the name, shape, centre and spread of each."""
    plan: list[tuple[str, list[int], float, float]] = []
    for name, tensor in sorted(tensors.items()):
        if not tensor.is_floating_point():
            continue
        if name.endswith("weight") and tensor.dim() > 1:
            centre, spread = 0.0, round(math.sqrt(4 / tensor[0].numel()), 4)
        else:
            centre, spread = (1.0 if name.endswith(("weight", "var", "lambda1")) else 0.0), 0.4
        tensor.copy_(torch.from_numpy(centre + spread * noise(len(plan), tensor.numel())).view(tensor.shape))
        plan.append((name, list(tensor.shape), centre, spread))
    return plan


def answers(embed: Callable[[Any], Any], preprocess: Callable[[Image.Image], Any], side: int) -> dict[str, Any]:
    def thinned(embeddings: torch.Tensor) -> list[float]:
        return [float(f"{value:.6g}") for value in embeddings.flatten()[:: math.ceil(embeddings.numel() / 100)]]

    images = torch.stack([preprocess(picture(*size)) for size in IMAGE_SIZES])
    levels = 255 * (images.permute(0, 2, 3, 1) * torch.tensor(DEVIATION) + torch.tensor(MEAN))
    tensor = torch.from_numpy(noise(1000, 2 * side * side * 3)).view(2, side, side, 3).permute(0, 3, 1, 2)
    return {
        "of_tensor": thinned(embed(tensor)),
        "of_images": thinned(embed(images)),
        "green_diagonals": levels[..., 1].diagonal(dim1=1, dim2=2).round().int().flatten().tolist(),
    }


def resnet(name: str, interpolation: str) -> dict[str, Any]:
    network = timm.create_model(name, num_classes=0).eval()
    steps = {"input_size": [3, 64, 64], "interpolation": interpolation, "crop_pct": 0.9, "mean": MEAN, "std": DEVIATION}
    files = {"config.json": {"architecture": name, "pretrained_cfg": steps}}
    tensors = filled(network.state_dict())
    return {"files": files, "tensors": tensors} | answers(network, timm.data.create_transform(**steps), 64)


def dinov2() -> dict[str, Any]:
    config = transformers.Dinov2Config(hidden_size=24, num_hidden_layers=2, num_attention_heads=2, patch_size=7)
    config.image_size = 49
    processor = transformers.BitImageProcessor(
        size={"shortest_edge": 33}, crop_size={"height": 28, "width": 28}, image_mean=MEAN, image_std=DEVIATION
    )
    with TemporaryDirectory() as folder:
        transformers.Dinov2Model(config).save_pretrained(folder)
        processor.save_pretrained(folder)
        files = {file.name: json.loads(file.read_text()) for file in sorted(Path(folder).glob("*.json"))}
        weights = load_file(f"{folder}/model.safetensors")
        tensors = filled(weights)
        network = transformers.Dinov2Model.from_pretrained(None, config=config, state_dict=weights).eval()
    found = answers(
        lambda images: network(images).pooler_output,
        lambda image: processor(image, return_tensors="pt").pixel_values[0],
        28,
    )
    return {"files": files, "tensors": tensors} | found


with torch.no_grad():
    models = {"resnet18": resnet("resnet18", "bicubic"), "resnet50": resnet("resnet50", "bilinear"), "dinov2": dinov2()}
Path(__file__).with_suffix(".json").write_text(json.dumps(models, separators=(",", ":")) + "\n")
