"""Batched filters on (N, C, H, W) patches."""

import torch
from torch import Tensor
from torch.nn import functional

PER_PATCH = (1, 2, 3)


def spread(patches: Tensor) -> Tensor:
    """Each patch's standard deviation, kept above zero."""
    return patches.std(PER_PATCH, keepdim=True) + 1e-5


def centred(patches: Tensor) -> Tensor:
    return patches - patches.mean(PER_PATCH, keepdim=True)


def standardised(patches: Tensor) -> Tensor:
    return centred(patches) / spread(patches)


def smoothed(patches: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur with repeated edges. A convolution would be rounded to TF32 on a GPU."""
    radius = round(3 * sigma)
    weights = torch.exp(-0.5 * (torch.arange(-radius, radius + 1) / sigma) ** 2)
    taps = (weights / weights.sum()).tolist()
    result = functional.pad(patches, (radius,) * 4, mode="replicate")
    for axis in (2, 3):
        padded, length = result, patches.shape[axis]
        result = taps[0] * padded.narrow(axis, 0, length)
        for shift, tap in enumerate(taps[1:], 1):
            result.add_(padded.narrow(axis, shift, length), alpha=tap)
    return result
