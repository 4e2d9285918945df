"""Fills a folder with JPEG files, unless it exists, and times timm's data loader and model on them.

The time is without the imports and the loading of the model, and is the best with and without worker processes.
"""

import argparse
import json
import os
import shutil
from pathlib import Path
from time import perf_counter

import numpy as np
import timm
import torch
from backbones import load
from networks import keep_freed_memory
from PIL import Image

DISTINCT = 8


def photo(size: tuple[int, int], random: np.random.Generator) -> Image.Image:
    """Detail at every scale, and a sensor's noise, so that it takes about two bits a pixel as a camera's files do."""
    pixels = random.normal(128, 3, (size[1], size[0], 1)).astype(np.float32)
    for cell in (4, 16, 64, 256):
        coarse = random.integers(0, 8 * cell.bit_length(), (size[1] // cell + 1, size[0] // cell + 1, 3), np.uint8)
        pixels = pixels + np.asarray(Image.fromarray(coarse).resize(size)) - 4 * cell.bit_length()
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def fill(folder: Path, count: int, size: tuple[int, int]) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        if number < DISTINCT:
            photo(size, random).save(folder / f"{number}.jpg", quality=90)
        else:
            shutil.copy(folder / f"{number % DISTINCT}.jpg", folder / f"{number}.jpg")


def seconds(model: str, folder: Path, workers: int) -> float:
    peer = load(model)
    peer.network.to(memory_format=torch.channels_last)
    start = perf_counter()
    files = timm.data.ImageDataset(str(folder), transform=peer.preprocess)
    with torch.inference_mode():
        for images, _ in torch.utils.data.DataLoader(files, batch_size=16, num_workers=workers):
            peer.embed(images.to(memory_format=torch.channels_last))
    return perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="hf:OWNER/NAME")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--size", required=True, help="WIDTHxHEIGHT")
    flags = parser.parse_args()
    if not flags.folder.exists():
        width, height = map(int, flags.size.split("x"))
        fill(flags.folder, flags.count, (width, height))
    keep_freed_memory()
    times = [seconds(flags.model.removeprefix("hf:"), flags.folder, workers) for workers in (0, os.cpu_count() or 1)]
    print(json.dumps({"seconds": min(times)}))
