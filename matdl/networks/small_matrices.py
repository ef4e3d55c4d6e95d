"""CPU kernels for many small symmetric matrices, of which only the upper triangle is used.

At these sizes BLAS and LAPACK spend their time on packing and calls. Here a tile of the result
stays in vector registers while products are subtracted from it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[np.float64]
# A tile's rows and columns, and the numbers in a cache line.
HEIGHT, WIDTH, LINE = 4, 16, 8
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def _tile_code(_: Any, out: Any, left: Any, right: Any, i: Any, j: Any, span: Any) -> Any:
    """From ``out[i : i + HEIGHT, j : j + WIDTH]``, subtract that tile of leftᵀ right, over the rows
    in ``range(*span)``. Numba's own loops would store the running sums at every step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        strip = ir.VectorType(ir.DoubleType(), WIDTH)
        first, last = cgutils.unpack_tuple(builder, arguments[5])
        rows = [builder.add(arguments[3], arguments[3].type(r)) for r in range(HEIGHT)]

        def place(argument: int, *index: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, arguments[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, index)

        def strip_at(argument: int, row: Any) -> Any:
            return builder.bitcast(place(argument, row, arguments[4]), strip.as_pointer())

        sums = [
            cgutils.alloca_once_value(builder, builder.load(strip_at(0, r), align=8)) for r in rows
        ]
        with cgutils.for_range(builder, last, start=first) as loop:
            values = builder.load(strip_at(2, loop.index), align=8)
            for row, total in zip(rows, sums, strict=True):
                weight = builder.load(place(1, loop.index, row))
                lone = builder.insert_element(strip(None), weight, ir.IntType(32)(0))
                spread = builder.shuffle_vector(
                    lone, lone, ir.VectorType(ir.IntType(32), WIDTH)(None)
                )
                part = builder.fmul(spread, values, flags=["contract"])
                builder.store(builder.fsub(builder.load(total), part, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), strip_at(0, row), align=8)

    return types.void(
        out, left, right, types.intp, types.intp, types.UniTuple(types.intp, 2)
    ), generate


_subtract_tile: Any = intrinsic(_tile_code)


@kernel
def _workspace(rows: int, columns: int) -> Array:
    """Zeros, with rows that start on cache lines, and room for tiles to overhang."""
    height, width = rows + HEIGHT, (columns + WIDTH + LINE) // LINE * LINE
    memory = np.zeros(height * width + LINE)
    start = -(np.int64(memory.ctypes.data) // 8) % LINE
    return memory[start : start + height * width].reshape(height, width)


@kernel
def add_row_products(total: Array, first: Array, second: Array, afresh: bool) -> None:
    """Add (first firstᵀ) * (second secondᵀ), cell by cell, to each matrix of ``total``.

    ``first`` may hold one matrix for all. Cells left of the diagonal's cache line are left alone.
    """
    size = total.shape[1]
    a, b = _workspace(first.shape[2], size), _workspace(second.shape[2], size)
    by_a, by_b = _workspace(size, size), _workspace(size, size)
    for number in range(len(total)):
        if number < len(first):
            _negated_products(first[number], a, by_a)
        _negated_products(second[number], b, by_b)
        for i in range(size):
            start = i // LINE * LINE
            row, p, q = total[number, i, start:], by_a[i, start:], by_b[i, start:]
            for j in range(len(row)):
                row[j] = p[j] * q[j] + (0 if afresh else row[j])


@kernel
def _negated_products(rows: Array, transposed: Array, out: Array) -> None:
    size, width = rows.shape
    for k in range(width):
        for i in range(size):
            transposed[k, i] = rows[i, k]
    for i in range(0, size, HEIGHT):
        out[i : i + HEIGHT].fill(0)
        for j in range(i // LINE * LINE, size, WIDTH):
            _subtract_tile(out, transposed, transposed, i, j, (0, width))


@kernel
def _finish_rows(rows: Array, factor: Array, top: int, size: int, columns: slice) -> None:
    """Eliminate among the rows of one tile. ``rows`` is the factor itself, or its inverse."""
    for i in range(top, min(top + HEIGHT, size)):
        row = rows[i, columns]
        for k in range(top, i):
            weight, above = factor[k, i], rows[k, columns]
            for j in range(len(row)):
                row[j] -= weight * above[j]
        scale = 1 / (np.sqrt(factor[i, i]) if rows is factor else factor[i, i])
        for j in range(len(row)):
            row[j] *= scale


@kernel
def _factorise(matrix: Array, shift: float, right: Array, factor: Array) -> None:
    """UᵀU = matrix + shift I, with the z of Uᵀz = right beside U and nothing of use below it."""
    size = len(matrix)
    for top in range(0, size, HEIGHT):
        start = top // LINE * LINE
        for i in range(top, min(top + HEIGHT, size)):
            row, source = factor[i, start:], matrix[i, start:]
            for j in range(len(source)):
                row[j] = source[j]
            factor[i, i] += shift
            factor[i, size] = right[i]
        for j in range(start, size + 1, WIDTH):
            _subtract_tile(factor, factor, factor, top, j, (0, top))
        _finish_rows(factor, factor, top, size, slice(start, (size + LINE) // LINE * LINE))


@kernel
def solve(matrices: Array, which: NDArray[np.int64], shifts: Array, right: Array) -> Array:
    size = matrices.shape[1]
    factor, solutions = _workspace(size, size), np.empty_like(right)
    for number in range(len(which)):
        _factorise(matrices[which[number]], shifts[number], right[number], factor)
        for i in range(size - 1, -1, -1):
            total, row, known = factor[i, size], factor[i, i + 1 :], solutions[number, i + 1 :]
            for j in range(len(known)):
                total -= row[j] * known[j]
            solutions[number, i] = total / factor[i, i]
    return solutions


@kernel
def inverse_trace(matrices: Array, shifts: Array) -> Array:
    """The squared norm of the lower triangular V with UᵀV = I."""
    size = matrices.shape[1]
    factor, inverse = _workspace(size, size), _workspace(size, size)
    traces, nothing = np.zeros(len(matrices)), np.zeros(size)
    for number in range(len(matrices)):
        _factorise(matrices[number], shifts[number], nothing, factor)
        for top in range(0, size, HEIGHT):
            inverse[top : top + HEIGHT].fill(0)
            for i in range(top, min(top + HEIGHT, size)):
                inverse[i, i] = 1
            for j in range(0, top, WIDTH):
                _subtract_tile(inverse, factor, inverse, top, j, (j, top))
            _finish_rows(inverse, factor, top, size, slice(0, (top + LINE) // LINE * LINE))
        cells, total = inverse[:size].ravel(), 0.0
        for j in range(len(cells)):
            total += cells[j] * cells[j]
        traces[number] = total
    return traces
