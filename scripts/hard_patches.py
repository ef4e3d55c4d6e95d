"""Patches that strain a labelling kernel, and the yardstick's features of them."""

import baselines
import numpy as np
from numpy.typing import NDArray


def hard_patches(height: int, width: int, colour: bool, seed: int = 0) -> NDArray[np.uint8]:
    rng = np.random.default_rng(seed)
    shape = (height, width, 3 if colour else 1)
    y, x, _ = np.indices(shape)
    winding = (y % 2 == 0) | (x == np.where(y % 4 == 1, width - 1, 0))
    patches = np.stack(
        [
            np.full(shape, 77),
            255 * ((x + y) % 2),
            200 * winding,
            200 * ((x % 2 == 0) | (y == height - 1)),
            255 * (rng.random((height, width, 1)) < 0.6) * np.ones(shape),
            rng.integers(0, 256, shape),
            rng.normal(128, 4, shape),
            rng.normal(128, 14, shape),
            (3 * x + y + rng.integers(0, 9, shape)) % 256,
        ]
    ).astype(np.uint8)
    return patches if colour else patches[..., 0]


def yardstick(
    patches: NDArray[np.uint8], p: float = 3, largest_box: int = 41
) -> NDArray[np.float64]:
    colour = patches if patches.ndim == 4 else np.stack([patches] * 3, axis=3)
    return np.stack([baselines.fractal_features(patch, p, largest_box) for patch in colour])
