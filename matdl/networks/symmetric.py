"""Batches of symmetric matrices M, and solving with M + shift I, on any device.

Only the upper triangle can be relied on. A matrix that rounding has left indefinite gives NaN.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from matdl.networks import small_matrices

# Larger factors outgrow the processor's cache, and gain from torch's threads.
SMALL = 768


def _is_small(matrices: Tensor) -> bool:
    return matrices.is_cpu and matrices.shape[1] <= SMALL


def sum_row_products(total: Tensor, pairs: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """Write the sum of (a aᵀ) * (b bᵀ), cell by cell, over ``total``. An ``a`` may be 2-D."""
    for number, (a, b) in enumerate(pairs):
        if _is_small(total):
            first = a.reshape(-1, *a.shape[-2:]).contiguous().numpy()
            small_matrices.add_row_products(total.numpy(), first, b.numpy(), number == 0)
        else:
            (total if number else total.zero_()).addcmul_(a @ a.mT, b @ b.mT)
    return total


def solve(matrices: Tensor, which: Tensor, shifts: Tensor, right: Tensor) -> Tensor:
    """``shifts`` and the (chosen, size) ``right`` belong to ``matrices[which]``."""
    if _is_small(matrices):
        arrays = (own.contiguous().numpy() for own in (matrices, which, shifts, right))
        return torch.from_numpy(small_matrices.solve(*arrays))
    return torch.cholesky_solve(right[..., None], _factors(matrices[which], shifts))[..., 0]


def inverse_trace(matrices: Tensor, shifts: Tensor) -> Tensor:
    if _is_small(matrices):
        return torch.from_numpy(small_matrices.inverse_trace(matrices.numpy(), shifts.numpy()))
    identity = torch.eye(matrices.shape[1], dtype=matrices.dtype, device=matrices.device)
    inverse = torch.linalg.solve_triangular(_factors(matrices, shifts), identity, upper=False)
    return inverse.square().sum(dim=(1, 2))


def _factors(matrices: Tensor, shifts: Tensor) -> Tensor:
    shifted = matrices.clone()
    shifted.diagonal(dim1=1, dim2=2).add_(shifts[:, None])
    factors, failed = torch.linalg.cholesky_ex(shifted)
    return factors.masked_fill_(failed[:, None, None] > 0, torch.nan)
