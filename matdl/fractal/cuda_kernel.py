"""The CuPy kernel: a box to each thread, with the logic of ``boxes``."""

import warnings

from cupyx import jit
from numpy import int32, int64, uint16

from matdl.fractal import boxes
from matdl.fractal.boxes import SUMS, TALLIES, Array

# Threads in a block. They interleave their cells, so a warp's accesses are coalesced.
LANES = 64

with warnings.catch_warnings():
    # CuPy announces on every use that its JIT is experimental.
    warnings.simplefilter("ignore", FutureWarning)
    device_rawkernel, rawkernel = jit.rawkernel(device=True), jit.rawkernel()

_reach_index = device_rawkernel(boxes.reach_index)
_is_on = device_rawkernel(boxes.is_on)
_label_boxes = device_rawkernel(boxes.label_boxes)
_add_box = device_rawkernel(boxes.add_box)


@device_rawkernel
def _gap(pixels: Array, one: Array, other: Array) -> Array:
    return int32(max(pixels[one], pixels[other])) - int32(min(pixels[one], pixels[other]))


@rawkernel
def sum_boxes(
    pixels: Array,
    grey: Array,
    reach: Array,
    reach_starts: Array,
    sizes: Array,
    labels: Array,
    sums: Array,
    count: int,
    height: int,
    width: int,
    channels: int,
    scales: int,
    parts: int,
) -> None:
    """Fill ``sums`` (job, lane * SUMS), where jobs run over (side, patch, distance, part).

    A job is every ``parts``-th run of LANES boxes. Each thread sums into a place of its own, so
    there are no atomics or barriers and the result does not depend on timing. ``sizes`` and
    ``labels`` hold a row of scratch for each block.
    """
    lane = int32(jit.threadIdx.x)
    block = int32(jit.blockIdx.x)
    tally = jit.shared_memory(uint16, TALLIES * LANES)
    size = sizes[block]
    label = labels[block]
    for job in range(block, scales * count * 3 * parts, int32(jit.gridDim.x)):
        distance = job // parts % 3
        patch = job // (3 * parts) % count
        scale = job // (3 * parts * count)
        half = scale + 1
        side = 2 * half + 1
        columns = width - side + 1
        limit = int32(grey[3 * scale + distance])
        table = reach_starts[scale]
        for box in range(job % parts * LANES + lane, (height - side + 1) * columns, parts * LANES):
            corner = (int64(patch) * height + box // columns) * width + box % columns
            centre = (corner + half * width + half) * channels
            for i in range(side):
                for j in range(side):
                    pixel = (corner + i * width + j) * channels
                    red = _gap(pixels, pixel, centre)
                    on = red <= limit
                    if channels == 3:
                        green = _gap(pixels, pixel + 1, centre + 1)
                        blue = _gap(pixels, pixel + 2, centre + 2)
                        blue_reach = int32(reach[table + _reach_index(red, green, side)])
                        on = _is_on(distance, red, green, blue, side, blue_reach)
                    size[((i + 1) * (side + 1) + j + 1) * LANES + lane] = uint16(on)
            _label_boxes(size, label, tally, side, LANES, lane, lane + 1)
            _add_box(sums[job], lane * SUMS, tally, side, LANES, lane)
