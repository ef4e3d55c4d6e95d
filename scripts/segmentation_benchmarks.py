"""The benchmark's jobs on masks and small images."""

import argparse
import json
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
from timing import best_seconds, command, train

import matdl

WINDOW, STEP, TIMED_SIDE = 512, 448, 2304


def accuracy(options: argparse.Namespace) -> None:
    more = {"save_model": "false"} | dict(own.split("=", 1) for own in options.set)
    for listing in options.listings:
        run = options.keep / listing.stem
        if not (run / "metrics.json").exists():
            roles = {"data.pore": 1, "data.material": "[0,2]"}
            train(listing, run, experiment="tbc_porosity", **roles | more)
        metrics = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
        print(f"{listing.name}: the slowest fit took {max(metrics['fit_seconds']):.0f} s")
        for name, own in metrics["models"].items():
            ious = ", ".join(f"{own['per_class'][value]['iou']:.3f}" for value in "12")
            error = own["porosity"]["mean_relative_error"]
            print(f"  {name}: IoU {ious}; relative error of value 1's area {error:.3f}", flush=True)


def sliding_window(network: Any, pixels: np.ndarray) -> np.ndarray:
    """The plain way: fp32, one window at a time, with the overlaps averaged."""
    import torch

    image = torch.tensor(pixels, dtype=torch.float32)[None, None] / 255
    total = torch.zeros(3, *pixels.shape)
    with torch.inference_mode():
        for top in range(0, len(pixels) - WINDOW + 1, STEP):
            for left in range(0, pixels.shape[1] - WINDOW + 1, STEP):
                window = np.s_[..., top : top + WINDOW, left : left + WINDOW]
                total[window] += network(image[window])[0].softmax(0)
    return total.numpy().argmax(0)


def mosaic(options: argparse.Namespace) -> None:
    from segmentation_models_pytorch import Unet

    tile = matdl.io.read_image(options.image).pixels
    side = max(options.side, TIMED_SIDE)
    pixels = np.pad(tile, [(0, max(0, side - own)) for own in tile.shape], "symmetric")
    model, part = matdl.load(options.run, "cpu"), pixels[:TIMED_SIDE, :TIMED_SIDE]
    plain = Unet("resnet18", encoder_weights=None, in_channels=1, classes=3).eval()
    theirs = best_seconds(partial(sliding_window, plain, part), 2)
    ours = best_seconds(partial(model.segment, part), 2)
    print(
        f"megapixels a second: {part.size / ours / 1e6:.2f} against the U-Net's "
        f"{part.size / theirs / 1e6:.2f}, {theirs / ours:.1f}x"
    )
    path = options.keep / "mosaic.png"
    PIL.Image.fromarray(pixels[: options.side, : options.side]).save(path, compress_level=1)
    cost = command("predict.py", model=options.run, input=path, output=options.keep / "mosaic")
    print(f"predict.py on {options.side} x {options.side} pixels, measuring included: {cost}")


def small_cnn(options: argparse.Namespace) -> None:
    for epochs in (4, 10):
        run, settings = options.keep / f"small-{epochs}", {"model.training.epochs": epochs}
        cost = train(options.folder, run, experiment="small_cnn", save_model=False, **settings)
        scores = json.loads((run / "metrics.json").read_text(encoding="utf-8"))["scores"]
        print(f"{epochs} epochs: {scores['accuracy']:.2%} of the test images; {cost}", flush=True)
