"""Solving with M + shift I, for a batch of symmetric matrices and a shift each.

A matrix that rounding has left indefinite gives NaN. On the CPU, SciPy's LAPACK takes matrices
this small about three times as fast as torch's.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import blas, lapack
from torch import Tensor


def solve(matrices: Tensor, which: Tensor, shifts: Tensor, right: Tensor) -> Tensor:
    """``shifts`` and the (chosen, size) ``right`` belong to ``matrices[which]``."""
    if not matrices.is_cpu:
        return _solve_batched(matrices[which], shifts, right)
    solutions = np.full(right.shape, np.nan)
    sides = right.numpy()
    for number, factor in _factors(matrices, which, shifts):
        solutions[number] = lapack.dpotrs(factor, sides[number], lower=1)[0]
    return torch.from_numpy(solutions)


def inverse_trace(matrices: Tensor, shifts: Tensor) -> Tensor:
    if not matrices.is_cpu:
        return _inverse_trace_batched(matrices, shifts)
    traces = np.full(len(matrices), np.nan)
    identity = np.eye(matrices.shape[1], order="F")
    for number, factor in _factors(matrices, torch.arange(len(matrices)), shifts):
        inverse = blas.dtrsm(1.0, factor, identity, side=1, lower=1, trans_a=1).T
        traces[number] = np.vdot(inverse, inverse)
    return torch.from_numpy(traces)


def _factors(
    matrices: Tensor, which: Tensor, shifts: Tensor
) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """Each Cholesky factor that exists, in the lower triangle of one reused array."""
    every = matrices.numpy()
    work = np.empty_like(every[0])
    diagonal = work.ravel()[:: len(work) + 1]
    for number, (index, shift) in enumerate(zip(which.tolist(), shifts.tolist(), strict=True)):
        work[:] = every[index]
        diagonal += shift
        factor, failed = lapack.dpotrf(work.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            yield number, factor


def cholesky(matrices: Tensor, shifts: Tensor) -> Tensor:
    shifted = matrices + torch.diag_embed(shifts[:, None].expand(-1, matrices.shape[1]))
    factors, failed = torch.linalg.cholesky_ex(shifted)
    return factors.masked_fill(failed[:, None, None] > 0, torch.nan)


def _solve_batched(matrices: Tensor, shifts: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right[..., None], cholesky(matrices, shifts))[..., 0]


def _inverse_trace_batched(matrices: Tensor, shifts: Tensor) -> Tensor:
    identity = torch.eye(matrices.shape[1], dtype=matrices.dtype, device=matrices.device)
    inverse = torch.linalg.solve_triangular(cholesky(matrices, shifts), identity, upper=False)
    return inverse.square().sum(dim=(1, 2))
