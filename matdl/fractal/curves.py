"""The five fractal curves of a patch, and the image that the paper makes of them."""

import math
import sys
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from matdl.errors import UserError
from matdl.fractal.boxes import LARGEST_BOX_LIMIT

if TYPE_CHECKING:
    import torch

Values = TypeVar("Values", np.ndarray, "torch.Tensor")

DISTANCES = ("chessboard", "minkowski", "manhattan")
CURVES = ("C", "Q", "M", "lacunarity", "D")
# Beyond this a fractional power of the box side overflows a float.
LARGEST_P = 100


def box_sides(largest_box: int = 41) -> list[int]:
    """The box sides along the last axis of ``features``, in pixels."""
    return list(range(3, largest_box + 1, 2))


def check_settings(p: float, largest_box: int, height: int, width: int) -> None:
    """Refuse settings that define no features on patches of this size."""
    if not 0 < p <= LARGEST_P:
        raise UserError(f"p must be above 0 and at most {LARGEST_P}, not {p}.")
    if largest_box % 2 != 1 or not 3 <= largest_box <= LARGEST_BOX_LIMIT:
        raise UserError(
            f"largest_box must be an odd number from 3 to {LARGEST_BOX_LIMIT}, not {largest_box}."
        )
    if min(height, width) < largest_box:
        raise UserError(
            f"A box of {largest_box} pixels does not fit a patch of {width} x {height}: "
            "use larger patches or a smaller largest_box."
        )


def features(
    patches: Values, p: float = 3, largest_box: int = 41, *, threads: int | None = None
) -> Values:
    """Gliding-box fractal features (Roberto et al., 2021).

    Parameters
    ----------
    patches : uint8 array or tensor, (N, H, W) or (N, H, W, 3)
    p : order of the Minkowski distance
    largest_box : largest box side in pixels, odd
    threads : CPU threads; all cores by default

    Returns
    -------
    float64 (N, 3, 5, largest_box // 2), of the input's kind and on its device. The axes after the
    first are ``DISTANCES``, ``CURVES`` and ``box_sides(largest_box)``.

    Examples
    --------
    >>> features(np.zeros((2, 50, 50), np.uint8)).shape
    (2, 3, 5, 20)
    """
    # A tensor implies that torch is loaded, and NumPy callers should not pay for its import.
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(patches, torch.Tensor)
    stack: Any = patches if is_tensor else np.asarray(patches)
    if not str(stack.dtype).endswith("uint8"):
        raise UserError(
            f"Fractal features need uint8 patches, not {stack.dtype}: their thresholds are in grey "
            "levels, so map whole micrographs to 0-255 first."
        )
    if stack.ndim == 3:
        stack = stack[..., None]
    if stack.ndim != 4 or stack.shape[3] not in (1, 3):
        raise UserError(
            f"Patches must have the shape (N, H, W) or (N, H, W, 3), not {tuple(patches.shape)}; "
            "pass one patch as patch[None]."
        )
    count, height, width, _ = stack.shape
    check_settings(p, largest_box, height, width)

    sums: Any
    if is_tensor and stack.is_cuda and count:
        from matdl.fractal import cuda

        sums = cuda.box_sums(stack, p, largest_box)
    else:
        from matdl.fractal import cpu

        sums = cpu.box_sums(stack.cpu().numpy() if is_tensor else stack, p, largest_box, threads)
        if torch and is_tensor:
            sums = torch.from_numpy(sums).to(stack.device)
    return curves_from_sums(sums, height, width)


def curves_from_sums(sums: Values, height: int, width: int) -> Values:
    """(N, distance, side, SUMS) to (N, distance, curve, side)."""
    stop = 2 * sums.shape[2] + 1
    if isinstance(sums, np.ndarray):
        margins: Any = np.arange(2, stop, 2)
    else:
        import torch

        margins = torch.arange(2, stop, 2, device=sums.device)
    means = sums.swapaxes(2, 3) / ((height - margins) * (width - margins))
    means[:, :, 3] = means[:, :, 3] / means[:, :, 5] ** 2 - 1
    curves: Any = means[:, :, :5]
    return curves.copy() if isinstance(sums, np.ndarray) else curves.contiguous()


def curve_limits(values: Values) -> tuple[Values, Values]:
    """Each curve's least and greatest value over training patches and box sides, as (3, 5, 1)."""
    if isinstance(values, np.ndarray):
        return values.min(axis=(0, 3))[..., None], values.max(axis=(0, 3))[..., None]
    return values.amin(dim=(0, 3))[..., None], values.amax(dim=(0, 3))[..., None]


def feature_image(values: Values, low: Values, high: Values) -> Values:
    """Features as (N, 3, 10, 10) images in [0, 1], scaled by ``curve_limits`` of training patches.

    Each distance is a channel, which its curves fill column by column. With another largest box
    the image is the squarest rectangle that the values fill.
    """
    span = high - low
    scaled = ((values - low) / (span + (span == 0))).clip(0, 1)
    length = values.shape[2] * values.shape[3]
    columns = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
    return scaled.reshape(len(values), 3, columns, length // columns).swapaxes(2, 3)
