"""From a micrograph's grey levels to a network's input.

Recorded levels tell pores from dark phases, and standardising each image would lose them: a field
with a large pore would turn bright. So levels are kept if they are like the training images'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray

from matdl.data.tone import CANVAS_LIMIT
from matdl.io.images import Pixels
from matdl.settings import Limits, Settings

SAMPLED_PIXELS = 1_000_000
# Beyond so many deviations from the usual mean, or this factor from the usual deviation, an image
# was taken with other settings.
OTHER_MEAN, OTHER_DEVIATION = 2.0, 2.5
SLACK = 0.25

Positive = Annotated[float, Limits(gt=0)]


@dataclass(frozen=True)
class Exposure:
    """The pixel value that becomes 0, and the step that becomes 1, in every channel alike."""

    centre: float
    step: float

    def canvas(self, pixels: Pixels, channels: int) -> NDArray[np.float32]:
        """(channels, H, W), from the micrograph or any part of it."""
        values = ((pixels.astype(np.float32) - self.centre) / self.step).clip(
            -CANVAS_LIMIT, CANVAS_LIMIT
        )
        planes = values[None] if values.ndim == 2 else np.moveaxis(values, 2, 0)
        if len(planes) > channels:
            return planes.mean(axis=0, keepdims=True)
        return planes.repeat(channels // len(planes), axis=0)


@dataclass(frozen=True)
class Levels(Settings):
    """The lowest, usual and highest mean and deviation of the training images, in 8-bit levels."""

    means: tuple[float, float, float]
    deviations: tuple[Positive, Positive, Positive]

    @classmethod
    def of(cls, images: Sequence[Pixels]) -> Self:
        each = np.array([_moments(pixels)[:2] for pixels in images])
        mean, deviation = np.quantile(each, 0.5, axis=0, method="nearest").tolist()
        alike = [own for own in each if _is_alike(own[0], own[1], mean, deviation)]
        low, high = np.quantile([*alike, (mean, deviation)], [0, 1], axis=0).tolist()
        return cls(
            (low[0] - SLACK * deviation, mean, high[0] + SLACK * deviation),
            (low[1] / (1 + SLACK), deviation, high[1] * (1 + SLACK)),
        )

    def exposure(self, pixels: Pixels) -> Exposure:
        """An image a little outside these levels goes to their edge, and any other to the usual."""
        mean, deviation, depth = _moments(pixels)
        wanted_mean, wanted_deviation = usual = self.means[1], self.deviations[1]
        if _is_alike(mean, deviation, *usual):
            wanted_mean = min(max(mean, self.means[0]), self.means[2])
            wanted_deviation = min(max(deviation, self.deviations[0]), self.deviations[2])
        gain = wanted_deviation / deviation
        return Exposure(depth * (mean + (usual[0] - wanted_mean) / gain), depth * usual[1] / gain)


def _moments(pixels: Pixels) -> tuple[float, float, int]:
    """The mean and deviation in 8-bit levels, and the pixel values in one such level."""
    step = int(np.sqrt(pixels.shape[0] * pixels.shape[1] / SAMPLED_PIXELS)) | 1
    depth = 257 if pixels.dtype == np.uint16 else 1
    sample = pixels[::step, ::step].astype(float) / depth
    return float(sample.mean()), float(sample.std()) or 1.0, depth


def _is_alike(mean: float, deviation: float, usual_mean: float, usual_deviation: float) -> bool:
    near = abs(mean - usual_mean) <= OTHER_MEAN * usual_deviation
    return near and 1 / OTHER_DEVIATION <= deviation / usual_deviation <= OTHER_DEVIATION
