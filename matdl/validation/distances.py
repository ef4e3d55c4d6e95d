"""Distances between rows, in bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]
# Intermediate arrays of about this many numbers stay in the processor's cache.
BLOCK_CELLS = 2**18


def squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    squared = (-2 * rows) @ others.T
    squared += np.einsum("ij,ij->i", rows, rows)[:, None]
    squared += np.einsum("ij,ij->i", others, others)
    return np.maximum(squared, 0, out=squared)


def in_blocks(function: Callable[[Matrix], Matrix], rows: Matrix, cells_per_row: int) -> Matrix:
    """``function(rows)``, for a function that needs so many numbers for each row."""
    step = max(64, BLOCK_CELLS // max(1, cells_per_row))
    return np.concatenate([function(rows[i : i + step]) for i in range(0, len(rows) or 1, step)])
