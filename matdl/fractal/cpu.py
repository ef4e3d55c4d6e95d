"""Sums over gliding boxes on the CPU: a box to each SIMD lane, a tile to each thread."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numba
import numpy as np
from numpy import uint8, uint32
from numpy.typing import NDArray

from matdl.fractal import boxes
from matdl.fractal.boxes import MINKOWSKI, SUMS, TALLIES, Array
from matdl.fractal.tables import grey_reach, minkowski_reach

LANES = 128
# A thread takes the boxes whose top left corners lie in a square of this side.
TILE = 128

_inlined = numba.njit(inline="always", error_model="numpy")
_compiled = numba.njit(error_model="numpy")
_reach_index = _compiled(boxes.reach_index)
_is_on = _compiled(boxes.is_on)
_label_boxes = _inlined(boxes.label_boxes)
_add_box = _inlined(boxes.add_box)


@_compiled
def _gap(one: int, other: int) -> uint8:
    return uint8(max(one, other) - min(one, other))


@_compiled
def _strips(planes: Array, side: int, rows: int, columns: int, span: int) -> Array:
    """Copy the image once per column of a box, so that consecutive boxes read consecutive bytes."""
    strips = np.zeros(len(planes) * side * span, np.uint8)
    for channel in range(len(planes)):
        for shift in range(side):
            for y in range(rows + side - 1):
                start = uint32((channel * side + shift) * span + y * columns)
                source = planes[channel, y, shift:]
                for x in range(uint32(columns)):
                    strips[start + x] = source[x]
    return strips


@_compiled
def _mark_grey(size: Array, strips: Array, side: int, columns: int, span: int, limit: int) -> None:
    centre = uint32(side // 2 * (span + columns))
    for i in range(side):
        for j in range(side):
            pixel = uint32(j * span + i * columns)
            cell = uint32(((i + 1) * (side + 1) + j + 1) * LANES)
            for k in range(uint32(LANES)):
                size[cell + k] = _gap(strips[pixel + k], strips[centre + k]) <= limit


@_compiled
def _mark_colour(
    size: Array, strips: Array, side: int, columns: int, span: int, distance: int, reach: Array
) -> None:
    centre = uint32(side // 2 * (span + columns))
    green, blue = strips[side * span :], strips[2 * side * span :]
    for i in range(side):
        for j in range(side):
            pixel = uint32(j * span + i * columns)
            cell = uint32(((i + 1) * (side + 1) + j + 1) * LANES)
            if distance == MINKOWSKI:
                # The look-up cannot be vectorised, so it gets a loop to itself.
                for k in range(uint32(LANES)):
                    r = _gap(strips[pixel + k], strips[centre + k])
                    g = _gap(green[pixel + k], green[centre + k])
                    size[cell + k] = _reach_index(r, g, side)
                for k in range(uint32(LANES)):
                    size[cell + k] = reach[size[cell + k]]
            for k in range(uint32(LANES)):
                r = _gap(strips[pixel + k], strips[centre + k])
                g = _gap(green[pixel + k], green[centre + k])
                b = _gap(blue[pixel + k], blue[centre + k])
                size[cell + k] = _is_on(distance, r, g, b, side, size[cell + k])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _tile_sums(planes: Array, grey: Array, reach: Array, reach_starts: Array) -> Array:
    """Sum over the boxes that start in the first TILE rows and columns of (C, H, W) planes."""
    channels, height, width = planes.shape
    sums = np.zeros(3 * len(grey) * SUMS)
    cells = (2 * len(grey) + 3) * (2 * len(grey) + 2)
    size = np.empty(cells * LANES, np.uint16)
    label = np.empty(cells * LANES, np.uint16)
    tally = np.empty(TALLIES * LANES, np.uint16)
    for scale in range(len(grey)):
        half = scale + 1
        side = 2 * half + 1
        rows, columns = min(TILE, height - side + 1), min(TILE, width - side + 1)
        if rows < 1 or columns < 1:
            break
        span = (rows + side - 1) * columns + LANES
        strips = _strips(planes, side, rows, columns, span)
        for box in range(0, rows * columns, LANES):
            for distance in range(3):
                if channels == 1:
                    _mark_grey(size, strips[box:], side, columns, span, grey[scale, distance])
                else:
                    table = reach[reach_starts[scale] :]
                    _mark_colour(size, strips[box:], side, columns, span, distance, table)
                _label_boxes(size, label, tally, side, LANES, 0, LANES)
                for lane in range(min(LANES, rows * columns - box)):
                    _add_box(sums, (distance * len(grey) + scale) * SUMS, tally, side, LANES, lane)
    return sums.reshape(3, len(grey), SUMS)


def box_sums(
    patches: NDArray[np.uint8], p: float, largest_box: int, threads: int | None
) -> NDArray[np.float64]:
    """(N, H, W, C) patches to (N, distance, side, SUMS)."""
    count, height, width, _ = patches.shape
    tables = (grey_reach(p, largest_box), *minkowski_reach(p, largest_box))
    extent = TILE + largest_box - 1

    def sum_tile(place: tuple[int, int, int]) -> NDArray[np.float64]:
        index, top, left = place
        tile = patches[index, top : top + extent, left : left + extent]
        if (tile == tile[..., :1]).all():
            tile = tile[..., :1]
        return _tile_sums(tile.transpose(2, 0, 1).copy(), *tables)

    places = list(product(range(count), range(0, height - 2, TILE), range(0, width - 2, TILE)))
    sums = np.zeros((count, 3, largest_box // 2, SUMS))
    # Python's threads, because Numba's own pool does not survive a fork.
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    with ThreadPoolExecutor(threads or cores) as pool:
        for place, tile_sums in zip(places, pool.map(sum_tile, places), strict=True):
            sums[place[0]] += tile_sums
    return sums
