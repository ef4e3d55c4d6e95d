"""From a file's pixel values to the canvas that patches are cut from.

A canvas is (C, H, W), centred near 0 with a spread near 1. It is float16, to halve memory.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from matdl.errors import UserError
from matdl.io.images import Pixels

Tone = Literal["standardise", "as_recorded"]
Canvas = NDArray[np.float16]

# Contrast is measured after this blur, in pixels, so that detector noise does not count.
CONTRAST_BLUR = 1.5
# Under ``as_recorded`` a canvas is (8-bit grey level - MID_GREY) / RECORDED_LEVELS.
MID_GREY, RECORDED_LEVELS = 128, 64
# Hot pixels on a nearly flat field would otherwise overflow float16.
CANVAS_LIMIT = 30


def check_depth(name: str, pixels: Pixels, tone: Tone) -> None:
    if tone == "as_recorded" and pixels.dtype not in (np.uint8, np.uint16):
        raise UserError(
            f"{name}: has {pixels.dtype} pixels, but model.tone=as_recorded needs a known grey "
            "scale; give it in 8 or 16 bits."
        )


def unit_range(pixels: Pixels) -> NDArray[np.float32]:
    """8 and 16 bits as a fraction of their range; other types as they are."""
    full = np.iinfo(pixels.dtype).max if pixels.dtype in (np.uint8, np.uint16) else 1
    return pixels.astype(np.float32) / np.float32(full)


def to_canvas(pixels: Pixels, tone: Tone, channels: int) -> Canvas:
    """Map one whole micrograph. All channels get the same mapping, which keeps hue."""
    values = unit_range(pixels)
    planes: Pixels = values[None] if values.ndim == 2 else np.moveaxis(values, 2, 0)
    grey = planes.mean(axis=0)
    if channels == 1:
        planes = grey[None]
    if tone == "as_recorded":
        planes = (planes * 255 - MID_GREY) / RECORDED_LEVELS
    else:
        centre = np.float32(grey.mean(dtype=np.float64))
        contrast = gaussian_filter(grey - centre, CONTRAST_BLUR).std()
        planes = (planes - centre) / (contrast or 1)
    planes = planes.clip(-CANVAS_LIMIT, CANVAS_LIMIT)
    return np.broadcast_to(planes, (channels, *grey.shape)).astype(np.float16, order="C")


def to_display(pixels: Pixels) -> NDArray[np.uint8]:
    """8-bit pixels as they are; deeper ones stretched over 0-255."""
    if pixels.dtype == np.uint8:
        return pixels
    low, high = np.percentile(pixels[::2, ::2], [0.1, 99.9]).astype(np.float32)
    return ((pixels - low) * (255 / ((high - low) or 1))).clip(0, 255).astype(np.uint8)
