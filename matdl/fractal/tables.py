"""The distance thresholds as look-up tables, which keep the kernels exact for every p."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def _powers(p: float, largest_box: int) -> NDArray[np.object_]:
    # Python's integers, since 41 ** 12 already overflows 64 bits.
    exponent = int(p) if float(p).is_integer() else p
    return np.array([value**exponent for value in range(largest_box + 2)], dtype=object)


@lru_cache(maxsize=16)
def minkowski_reach(p: float, largest_box: int) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """One flat table for all box sides, and where each side's part starts.

    Entry (r, g) of a side's (side + 2) x (side + 2) part counts the blue differences that are on.
    """
    powers = _powers(p, largest_box)
    parts = []
    for side in range(3, largest_box + 1, 2):
        spent = powers[: side + 2, None] + powers[None, : side + 2]
        parts.append(np.searchsorted(powers, (powers[side] - spent).ravel(), side="right"))
    starts = np.cumsum([0] + [len(part) for part in parts[:-1]])
    return np.concatenate(parts).astype(np.uint8), starts.astype(np.int32)


@lru_cache(maxsize=16)
def grey_reach(p: float, largest_box: int) -> NDArray[np.uint8]:
    """The largest grey difference that is on, as (side, distance)."""
    powers = _powers(p, largest_box)
    sides = np.arange(3, largest_box + 1, 2)
    minkowski = np.searchsorted(3 * powers, powers[sides], side="right") - 1
    return np.stack([sides, minkowski, sides // 3], axis=1).astype(np.uint8)
