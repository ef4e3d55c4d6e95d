"""Synthetic SEM images of a surface that oxidises further with each thermal shock.

The class sets the structure: oxide nodules grow, and pores open and then seal again. Each specimen
has an etch and detector settings of its own, which say nothing about its class.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_gradient_magnitude
from scipy.spatial import KDTree

Field = NDArray[np.float64]

# Thermal shock cycles: (median nodule radius in pixels, area fraction of pores)
STRUCTURES = {0: (1.8, 0.0), 10: (2.5, 0.004), 20: (3.4, 0.008), 30: (4.6, 0.03), 50: (6.2, 0.012)}
NODULE_FRACTION = 0.2
# Invented residual strengths: mean and standard deviation in MPa.
STRENGTHS = {0: (420, 30), 10: (480, 30), 20: (560, 40), 30: (450, 60), 50: (520, 45)}


@dataclass(frozen=True)
class Surface:
    cycles: int
    specimen: int
    field: int
    pixels: NDArray[np.uint8]


def oxidised_surfaces(
    specimens: int, fields: int, height: int, width: int, seed: int = 0
) -> Iterator[Surface]:
    """``fields`` images of each of ``specimens`` specimens a class."""
    for cycles, (radius, porosity) in STRUCTURES.items():
        for specimen in range(specimens):
            for field in range(fields):
                # Restarted for each field, so that a specimen's fields share their settings.
                settings = np.random.default_rng([seed, cycles, specimen])
                rng = np.random.default_rng([seed, cycles, specimen, field + 1])
                own_radius = radius * settings.lognormal(0, 0.04)
                nodules = _domes((height, width), own_radius, NODULE_FRACTION, rng)
                pores = _domes((height, width), 3.0, porosity, rng)
                yield Surface(cycles, specimen, field, _photograph(nodules, pores, settings, rng))


def _domes(
    shape: tuple[int, int], radius: float, fraction: float, rng: np.random.Generator
) -> Field:
    """Heights from 0 to 1 of scattered domes with log-normal radii."""
    count = round(fraction * shape[0] * shape[1] / (np.pi * radius**2))
    if count == 0:
        return np.zeros(shape)
    radii = radius * rng.lognormal(0, 0.3, count)
    wobble = np.stack([_roughness(shape, 3, rng) for _ in range(2)], axis=-1)
    points = np.moveaxis(np.indices(shape), 0, -1) + 0.9 * wobble
    distance, nearest = KDTree(rng.uniform(0, shape, (count, 2))).query(points)
    return np.sqrt(np.clip(1 - (distance / radii[nearest]) ** 2, 0, 1))


def _roughness(shape: tuple[int, ...], scale: float, rng: np.random.Generator) -> Field:
    field: Field = gaussian_filter(rng.normal(size=shape), scale)
    return field / field.std()


def _photograph(
    nodules: Field, pores: Field, settings: np.random.Generator, rng: np.random.Generator
) -> NDArray[np.uint8]:
    draw = settings.uniform
    etch = draw(0.03, 0.2) * _roughness(nodules.shape, draw(0.6, 1.5), rng) * (nodules == 0)
    relief = nodules - pores + etch
    slope = np.gradient(gaussian_filter(relief, 0.7), axis=0)
    signal = (
        draw(0.35, 1.0) * (nodules > 0)
        - 0.8 * (pores > 0)
        + etch
        + draw(0.3, 2.0) * gaussian_gradient_magnitude(relief, 0.7)
        + draw(0.0, 1.5) * slope
    )
    signal = gaussian_filter(signal, draw(0.3, 1.1))
    signal = (signal - signal.mean()) / signal.std() + rng.normal(0, draw(0.05, 0.4), signal.shape)
    grey = draw(0.35, 0.6) + rng.normal(0, 0.02) + draw(0.07, 0.17) * signal
    return np.round(255 * np.clip(grey, 0, 1) ** draw(0.75, 1.3)).astype(np.uint8)
