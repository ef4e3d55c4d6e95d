"""What is done to a gliding box, written once for the CPU and the GPU.

Numba and ``cupyx.jit`` both compile these functions, so they keep to the Python that the two
share and never call one another. Indices are unsigned because Numba's check for negative ones
would stop the loops from being vectorised.

Boxes are worked on ``lanes`` at a time: a SIMD lane each on the CPU, a thread each on the GPU.
A box of side L is stored as L + 2 rows of L + 1 cells. The first row, the last row and each row's
first cell are always off, so no neighbour needs a bounds check. Cell c of lane k is element
``c * lanes + k`` of ``size`` and ``label``.
"""

from typing import Any

from numpy import float64, uint8, uint16, uint32

# A NumPy array under Numba, a device array under CuPy.
Array = Any

PERCOLATION_THRESHOLD = float64(0.59275)
# Cells are numbered in 16 bits.
LARGEST_BOX_LIMIT = 253
CHESSBOARD, MINKOWSKI, MANHATTAN = 0, 1, 2
# Rows of ``tally``, each with one value a lane.
MASS, CLUSTERS, LARGEST, LAST_JOINT, TALLIES = 0, 1, 2, 3, 4
# How many sums over boxes the five curves follow from.
SUMS = 6


def reach_index(red: Any, green: Any, side: int) -> Any:
    """The place of these differences in a side's part of ``tables.minkowski_reach``."""
    beyond = uint8(side + 1)
    return uint16(min(red, beyond) * uint8(side + 2) + min(green, beyond))


def is_on(distance: int, red: Any, green: Any, blue: Any, side: int, blue_reach: Any) -> Any:
    """Whether a pixel that differs from its box's centre by these amounts is on."""
    if distance == CHESSBOARD:
        return max(max(red, green), blue) <= uint8(side)
    if distance == MANHATTAN:
        return uint16(red + green + blue) <= uint16(side)
    return blue < blue_reach


def label_boxes(
    size: Array, label: Array, tally: Array, side: int, lanes: int, first: int, stop: int
) -> None:
    """Tally the mass, clusters and largest cluster of the boxes in lanes ``first`` to ``stop``.

    On entry ``size`` is 1 in the cells that are on and 0 in the box's other pixels.

    Every on cell hangs from the cell above it or, failing that, from the cell to its left. Two
    passes without branches find the size and the root of each such tree. Only the few joints,
    where two trees touch, are left to union-find.
    """
    pitch = side + 1
    for edge in range(pitch):
        top = uint32(edge * lanes)
        bottom = uint32((pitch * pitch + edge) * lanes)
        margin = uint32((edge * pitch) * lanes)
        for k in range(uint32(first), uint32(stop)):
            size[top + k] = uint16(0)
            size[bottom + k] = uint16(0)
            size[margin + k] = uint16(0)
            label[top + k] = uint16(0)
            label[margin + k] = uint16(0)
    masses = uint32(MASS * lanes)
    counts = uint32(CLUSTERS * lanes)
    maxima = uint32(LARGEST * lanes)
    joints = uint32(LAST_JOINT * lanes)
    for k in range(uint32(first), uint32(stop)):
        tally[masses + k] = uint16(0)
        tally[counts + k] = uint16(0)
        tally[maxima + k] = uint16(0)
        tally[joints + k] = uint16(0)

    # From the last cell to the first, each gathers the sizes of those that hang from it.
    for cell in range(pitch * pitch - 1, pitch, -1):
        here = uint32(cell * lanes)
        below = uint32((cell + pitch) * lanes)
        right = uint32((cell + 1) * lanes)
        above_right = uint32((cell + 1 - pitch) * lanes)
        for k in range(uint32(first), uint32(stop)):
            hanging = size[below + k] + size[right + k] * (size[above_right + k] == 0)
            size[here + k] = uint16((hanging + 1) * size[here + k])

    # From the first to the last, each takes its root's number. Only roots still need a size, so
    # a joint's size is replaced by the number of the joint before it.
    for cell in range(pitch + 1, pitch * pitch):
        here = uint32(cell * lanes)
        above = uint32((cell - pitch) * lanes)
        left = uint32((cell - 1) * lanes)
        above_left = uint32((cell - 1 - pitch) * lanes)
        for k in range(uint32(first), uint32(stop)):
            gathered = size[here + k]
            upper = label[above + k]
            beside = label[left + k]
            last = tally[joints + k]
            on = gathered != 0
            top_free = upper == 0
            left_free = beside == 0
            joint = on & (upper != 0) & (beside != 0) & (upper != beside)
            joint = joint & (label[above_left + k] == 0)
            label[here + k] = uint16((upper + (beside + cell * left_free) * top_free) * on)
            size[here + k] = last if joint else gathered
            tally[joints + k] = uint16(cell) if joint else last
            tally[masses + k] = tally[masses + k] + on
            tally[counts + k] = tally[counts + k] + (on & top_free & left_free)
            tally[maxima + k] = max(tally[maxima + k], gathered)

    step = uint32(lanes)
    for k in range(uint32(first), uint32(stop)):
        pending = uint32(tally[joints + k])
        while pending != 0:
            at = uint32(pending * step + k)
            one = uint32(label[at])
            other = uint32(label[uint32(at - step)])
            while label[uint32(one * step + k)] != one:
                one = uint32(label[uint32(one * step + k)])
            while label[uint32(other * step + k)] != other:
                other = uint32(label[uint32(other * step + k)])
            if one != other:
                kept = uint32(min(one, other) * step + k)
                merged = uint32(max(one, other) * step + k)
                label[merged] = uint16(min(one, other))
                size[kept] = size[kept] + size[merged]
                tally[maxima + k] = max(tally[maxima + k], size[kept])
                tally[counts + k] = uint16(tally[counts + k] - 1)
            pending = uint32(size[at])


def add_box(sums: Array, at: int, tally: Array, side: int, lanes: int, lane: int) -> None:
    """Add one labelled box to ``sums[at : at + SUMS]``, in the order C, Q, M, m squared, D, m."""
    area = float64(side * side)
    mass = float64(tally[MASS * lanes + lane])
    sums[at] += float64(tally[CLUSTERS * lanes + lane])
    sums[at + 1] += float64(mass / area >= PERCOLATION_THRESHOLD)
    sums[at + 2] += float64(tally[LARGEST * lanes + lane]) / area
    sums[at + 3] += mass * mass
    sums[at + 4] += float64(1) / mass
    sums[at + 5] += mass
