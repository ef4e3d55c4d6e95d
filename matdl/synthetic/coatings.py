"""Cross-sections of a sprayed coating, with globular pores and thin cracks of known area."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from skimage.draw import ellipse, line

CLASSES = ("mount", "pore", "material", "substrate")
MOUNT, PORE, MATERIAL, SUBSTRATE = range(4)
PIXEL_SIZE_UM = 0.8


@dataclass(frozen=True)
class Section:
    specimen: int
    field: int
    pixels: NDArray[np.uint8]
    labels: NDArray[np.uint8]


def coating_sections(specimens: int, fields: int, height: int, width: int) -> list[Section]:
    """Porosity rises from about 5% in the first specimen to 20% in the last."""
    sections = []
    for specimen, porosity in enumerate(np.linspace(0.05, 0.2, specimens), 1):
        for field in range(1, fields + 1):
            rng = np.random.default_rng([specimen, field])
            labels = _structure(rng, height, width, porosity * rng.uniform(0.9, 1.1))
            look = np.random.default_rng(specimen)
            sections.append(Section(specimen, field, _photograph(labels, look, rng), labels))
    return sections


def _structure(
    rng: np.random.Generator, height: int, width: int, porosity: float
) -> NDArray[np.uint8]:
    def interface(depth: float) -> NDArray[np.float64]:
        rough = gaussian_filter1d(rng.normal(size=width), 10)
        return height * (depth + rng.uniform(-0.04, 0.04) + 0.015 * rough / rough.std())

    rows = np.arange(height)[:, None]
    top, bottom = interface(0.17), interface(0.8)
    labels = np.select([rows < top, rows < bottom], [MOUNT, MATERIAL], SUBSTRATE).astype(np.uint8)
    coat, interior = (labels == MATERIAL).sum(), (rows > top + 2) & (rows < bottom - 1)
    pores = np.zeros_like(interior)
    while np.count_nonzero(pores & interior) < porosity * coat:
        y, x = rng.uniform(0, height), rng.uniform(0, width)
        if rng.random() < 0.75:
            radius = min(rng.lognormal(1.25, 0.45), height / 12)
            pores[
                ellipse(y, x, radius, radius * rng.uniform(1, 1.6), pores.shape, rng.uniform(0, 3))
            ] = True
            continue
        # Cracks between splats lie nearly flat.
        angle, length = rng.normal(0, 0.3), rng.uniform(15, 50)
        down, across = line(
            int(y), int(x), int(y + length * np.sin(angle)), int(x + length * np.cos(angle))
        )
        for row in (down, down + 1):
            inside = (row >= 0) & (row < height) & (across >= 0) & (across < width)
            pores[row[inside], across[inside]] = True
    labels[pores & interior] = PORE
    return labels


def _photograph(
    labels: NDArray[np.uint8], look: np.random.Generator, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Resin fills the pores, and the substrate is as bright as the coat: no threshold works."""

    def texture(*sigma: float) -> NDArray[np.float64]:
        noise = gaussian_filter(rng.normal(size=labels.shape), sigma)
        return noise / noise.std()

    greys = np.array([45, 50, 165, 180]) + look.normal(0, 7, 4)
    grain = np.where(labels == SUBSTRATE, 9 * texture(1.2, 1.2), 11 * texture(1.5, 7))
    image = greys[labels] + np.where(labels == MOUNT, 0.3, 1) * grain
    image = gaussian_filter(image, look.uniform(0.6, 1.0)) * (1 + 0.05 * texture(40, 40))
    image = image * look.uniform(0.8, 1.15) + rng.normal(0, look.uniform(5, 11), labels.shape)
    return image.clip(0, 255).astype(np.uint8)


def coating_patches(size: int) -> tuple[NDArray[np.uint8], list[str], list[str]]:
    """Patches of six specimens, each with the class of its middle pixel and its specimen."""
    rng, patches, labels, specimens = np.random.default_rng(0), [], [], []
    for section in coating_sections(6, 1, 192, 256):
        padded = np.pad(section.pixels, size // 2, mode="reflect")
        for number, name in enumerate(CLASSES):
            for y, x in rng.choice(np.argwhere(section.labels == number), 100, replace=False):
                patches.append(padded[y : y + size, x : x + size])
                labels.append(name)
                specimens.append(f"synthetic {section.specimen}")
    return np.stack(patches), labels, specimens
