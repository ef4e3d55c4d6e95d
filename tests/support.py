"""What several test modules share."""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

ROOT = Path(__file__).parents[1]

# A model that trains in a second and needs no download.
TINY = [
    "model.pretrained=false",
    "model.patch_size=24",
    "model.stride=24",
    "model.fractal.shrink=2",
    "model.o.stages=1",
    "model.f.stages=1",
    "model.training.bank.views_per_patch=4",
    "trainer=cpu",
    "trainer.precision=32-true",
    *(
        f"model.training.{branch}.{setting}"
        for branch in "of"
        for setting in ("batch_size=16", "min_steps=40", "max_steps=40")
    ),
]


def skip_unless(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    """Reference cases and real data, which lie beside the checkout."""
    path = ROOT.parent / "shared" / relative
    skip_unless(path.exists(), f"{path} is absent")
    return path


def run_main(main, *arguments):
    with mock.patch.object(sys, "argv", ["matdl", *map(str, arguments)]):
        main()


def refusal(capsys, main, *arguments):
    """The one line with which a command turns its input down."""
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        run_main(main, *arguments)
    assert stop.value.code == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def texture(grain, seed, shape=(72, 96)):
    """Blobs of one size, at a brightness and contrast that say nothing about it."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=shape), grain)
    grey = rng.uniform(90, 160) + rng.uniform(15, 30) * field / field.std()
    return grey.clip(0, 255).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_set(folder, specimens=2, fields=2, classes=("fine", "coarse")):
    """class/specimen/ folders, or class/ folders if there are no specimens."""
    for c, name in enumerate(classes):
        for s in range(specimens or 1):
            for f in range(fields):
                place = folder / name / (f"{'abc'[c]}{s}" if specimens else "")
                save(place / f"{f}.png", texture(1 + 3 * c, [c, s, f]))
    return folder
