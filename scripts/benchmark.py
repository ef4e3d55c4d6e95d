"""Measure the figures in docs/benchmarks.md.

python scripts/benchmark.py fractal [--grey IMAGE] [--colour IMAGE]
python scripts/benchmark.py accuracy LISTING... [--seeds 0 1 2] [--keep DIR]
python scripts/benchmark.py run DATA [--strangers FOLDER]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hard_patches import yardstick
from numpy.typing import NDArray

import matdl
from matdl.data.catalogue import catalogue
from matdl.data.regions import grid_corners
from matdl.synthetic.surfaces import oxidised_surfaces

ROOT = Path(__file__).resolve().parents[1]
PATCH = 50


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def sample_patches(image: Path | None, colour: bool, count: int) -> NDArray[np.uint8]:
    rng = np.random.default_rng(0)
    if image:
        pixels = matdl.io.read_image(image).pixels
    else:
        pixels = np.hstack([surface.pixels for surface in oxidised_surfaces(1, 1, 200, 200)])
        if colour:
            tint = rng.integers(-6, 7, (*pixels.shape, 3))
            pixels = (pixels[..., None] + tint).clip(0, 255).astype(np.uint8)
    corners = rng.choice(grid_corners(pixels.shape[0], pixels.shape[1], PATCH, 7), count)
    return np.stack([pixels[y : y + PATCH, x : x + PATCH] for y, x in corners])


def fractal_speed(options: argparse.Namespace) -> None:
    for kind, image in (("grey", options.grey), ("colour", options.colour)):
        patches = sample_patches(image, kind == "colour", options.patches)
        np.testing.assert_allclose(matdl.fractal.features(patches[:2]), yardstick(patches[:2]))
        plain = best_seconds(partial(yardstick, patches)) / len(patches)
        one_core = best_seconds(partial(matdl.fractal.features, patches, threads=1)) / len(patches)
        all_cores = best_seconds(partial(matdl.fractal.features, patches)) / len(patches)
        print(
            f"{kind}, {image.name if image else 'synthetic'}: {1000 * one_core:.1f} ms a patch on "
            f"one core against {1000 * plain:.1f}, {plain / one_core:.1f}x the yardstick; "
            f"{1 / all_cores:.0f} patches a second on all cores"
        )


def command(script: str, **settings: object) -> str:
    """Run one of matdl's commands, and return its time and peak memory in words."""
    arguments = [
        f"{key}='{v}'" if isinstance(v, Path) else f"{key}={v}" for key, v in settings.items()
    ]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, ROOT / script, *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{script} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e9:.2f} GB"


def train(data: Path, folder: Path, **settings: object) -> str:
    return command("train.py", **{"data.path": data, "hydra.run.dir": folder}, **settings)


def accuracy(options: argparse.Namespace) -> None:
    for listing in options.listings:
        rows = {}
        for seed in options.seeds:
            folder = options.keep / f"{listing.stem}-{seed}"
            if not (folder / "metrics.json").exists():
                train(listing, folder, seed=seed, save_model=False)
            metrics = json.loads((folder / "metrics.json").read_text())
            scores = {name: own["correct"] for name, own in metrics["models"].items()}
            rows[f"seed {seed}"] = scores | {"in_domain": metrics["in_domain_share"]}
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table.mean()
        print(f"{listing.name}: named rightly, of {metrics['models']['majority']['total']}")
        print(table.round(2).to_string(), flush=True)


def whole_run(options: argparse.Namespace) -> None:
    run, first = options.keep / "run", catalogue(options.data)[0].path
    print("train with folds=0:", train(options.data, run, folds=0))
    inputs = {"one image": first, "all images": options.data, "strangers": options.strangers}
    for name, path in inputs.items():
        if path:
            output = options.keep / name
            cost = command("predict.py", model=run, input=path, output=output)
            accepted = pd.read_csv(output / "predictions.csv")["in_domain"]
            print(f"predict {name}: {cost}; {accepted.sum()} of {len(accepted)} in domain")
    model = matdl.load(run)
    print(f"predict one image from Python: {best_seconds(partial(model.predict, first)):.2f} s")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the figures in docs/benchmarks.md.")
    jobs = parser.add_subparsers(required=True)
    speed = jobs.add_parser("fractal", help="the kernel's speed beside the yardstick's")
    speed.add_argument("--grey", type=Path, help="an 8-bit image; synthetic by default")
    speed.add_argument("--colour", type=Path)
    speed.add_argument("--patches", type=int, default=48)
    speed.set_defaults(job=fractal_speed)
    scores = jobs.add_parser("accuracy", help="uhtc_fusion's scores over seeds")
    scores.add_argument("listings", type=Path, nargs="+")
    scores.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    scores.set_defaults(job=accuracy)
    whole = jobs.add_parser("run", help="time and memory of training and prediction")
    whole.add_argument("data", type=Path)
    whole.add_argument("--strangers", type=Path, help="images of another material")
    whole.set_defaults(job=whole_run)
    with tempfile.TemporaryDirectory() as scratch:
        for job in (scores, whole):
            job.add_argument("--keep", type=Path, default=Path(scratch), help="keep the runs here")
        options = parser.parse_args(arguments)
        options.job(options)


if __name__ == "__main__":
    main()
