"""The size and shape of every object in a mask, all objects at once."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from skimage.measure import label

from matdl.errors import UserError

CRACK_ASPECT_RATIO, CRACK_CIRCULARITY = 3.0, 0.3
CALIPER_ANGLES = np.linspace(0, np.pi, 32, endpoint=False)
# Steps (down, right) along the lines whose crossings give the perimeter, by rising angle.
STEPS = np.array([(0, 1), (1, 2), (1, 1), (2, 1), (1, 0), (2, -1), (1, -1), (1, -2)])
STRIP_PIXELS = 4_000_000

Values = NDArray[np.float64]


def scale_of(pixel_size_um: float | None) -> tuple[float, str]:
    if pixel_size_um is None:
        return 1.0, "px"
    if not 0 < pixel_size_um < np.inf:
        raise UserError(f"The pixel size is {pixel_size_um}; give a positive number of µm.")
    return float(pixel_size_um), "um"


def objects(mask: ArrayLike, pixel_size_um: float | None = None) -> pd.DataFrame:
    """A row for each 8-connected object of non-zero pixels in an (H, W) mask.

    Lengths are in the ``unit`` column's um or px, and ``area`` in its square. ``aspect_ratio`` and
    ``orientation`` (degrees anticlockwise from the horizontal, -90 to 90) are those of the ellipse
    with the same second moments. ``circularity`` is 4 pi area / perimeter². ``kind`` is crack if
    the aspect ratio is at least 3 or the circularity below 0.3, and else pore.

    >>> objects(mask == 1, pixel_size_um=0.25).query("kind == 'pore'")["area"].sum()
    """
    inside = np.asarray(mask) != 0
    if inside.ndim != 2 or not inside.size:
        raise UserError(f"The mask has the shape {inside.shape}; give one of (H, W).")
    if np.asarray(mask).dtype != bool and len(np.unique(np.asarray(mask)[inside])) > 1:
        raise UserError("The mask has several values beside 0; choose one, as in mask == 1.")
    scale, unit = scale_of(pixel_size_um)
    labels, count = label(inside, connectivity=2, return_num=True)
    area, x, y, xx, yy, xy, crossings = _sums(labels, count)
    x, y = x / area, y / area
    # A pixel is a square, with a variance of its own.
    xx, yy, xy = xx / area - x * x + 1 / 12, yy / area - y * y + 1 / 12, xy / area - x * y
    mean, half_difference = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    aspect_ratio = np.sqrt((mean + half_difference) / (mean - half_difference))
    widest, mean_width = _calipers(labels, count)
    # Crossings miss a little at each corner, but no outline is shorter than its convex hull's.
    perimeter = np.maximum(crossings, np.pi * (mean_width + 0.75))
    circularity = np.minimum(4 * np.pi * area / perimeter**2, 1)
    on_border = np.zeros(count + 1, bool)
    on_border[np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]] = True
    is_crack = (aspect_ratio >= CRACK_ASPECT_RATIO - 1e-9) | (circularity < CRACK_CIRCULARITY)
    return pd.DataFrame(
        {
            "object": np.arange(1, count + 1),
            "kind": np.where(is_crack, "crack", "pore"),
            "area": area * scale**2,
            "equivalent_diameter": np.sqrt(4 * area / np.pi) * scale,
            "max_feret": (widest + 1) * scale,
            "perimeter": perimeter * scale,
            "aspect_ratio": aspect_ratio,
            "circularity": circularity,
            "orientation": np.degrees(np.arctan2(-2 * xy.round(6) + 0.0, xx - yy) / 2),
            "touches_border": on_border[1:],
            "x": x * scale,
            "y": y * scale,
            "unit": unit,
        }
    )


def _sums(labels: NDArray[Any], count: int) -> Values:
    """Each object's moments up to the second, and its perimeter by Crofton's formula."""
    angles = np.arctan2(*STEPS.T)
    shares = (np.roll(angles, -1) - np.roll(angles, 1)) % np.pi / 2
    weights = shares / np.hypot(*STEPS.T)
    sums = np.zeros((7, count + 1))
    height = max(1, STRIP_PIXELS // labels.shape[1])
    for top in range(0, len(labels), height):
        strip = np.pad(labels[top : top + height + 2], ((0, 2), (2, 2)))
        places = np.flatnonzero(strip[:height])
        own, cells = strip.ravel()[places], strip.ravel()
        y, x = np.divmod(places, strip.shape[1])
        x, y = x - 2.0, y + float(top)
        leaving = sum(
            weight * (cells[places + down * strip.shape[1] + right] != own)
            for weight, (down, right) in zip(weights, STEPS, strict=True)
        )
        for total, values in zip(sums, (None, x, y, x * x, y * y, x * y, leaving), strict=True):
            total += np.bincount(own, values, count + 1)
    return sums[:, 1:]


def _calipers(labels: NDArray[Any], count: int) -> tuple[Values, Values]:
    """The largest and the mean width of each object's pixel centres, over all directions."""
    ends = labels != 0
    ends[:, 1:-1] &= (labels[:, :-2] == 0) | (labels[:, 2:] == 0)
    y, x = np.nonzero(ends)
    order = np.argsort(own := labels[y, x], kind="stable")
    x, y, starts = x[order], y[order], np.searchsorted(own[order], np.arange(1, count + 1))
    widest, total = np.zeros(count), np.zeros(count)
    for angle in CALIPER_ANGLES if count else []:
        along = x * np.cos(angle) + y * np.sin(angle)
        width = np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)
        widest, total = np.maximum(widest, width), total + width
    return widest, total / len(CALIPER_ANGLES)
