"""Random changes to a batch of patches, on its device.

``warp`` moves the patch. ``rephotograph`` shows the same structure as another etch and another
detector might have, so that a network cannot tell the classes apart by those.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Generator, Tensor
from torch.nn import functional

from matdl.data.tone import CONTRAST_BLUR
from matdl.networks.filters import PER_PATCH, centred, spread, standardised
from matdl.settings import Limits, Settings

# Filters wrap around the edge, so patches are cut this many pixels larger on every side.
FILTER_MARGIN = 4
TONE_SEGMENTS, TONE_SEGMENT_WIDTH = 8, 1.5


@dataclass(frozen=True)
class Geometry(Settings):
    """The largest changes: degrees, pixels, a fraction of the size, and degrees."""

    rotation: Annotated[float, Limits(ge=0, le=180)]
    translation: Annotated[float, Limits(ge=0)]
    scaling: Annotated[float, Limits(ge=0, le=0.5)]
    shear: Annotated[float, Limits(ge=0, le=45)]
    flip: bool

    def reach(self, size: int) -> int:
        """The side of a window that holds every warped patch of ``size``, with the same centre."""
        turn = math.radians(min(self.rotation, 45))
        stretch = (math.cos(turn) + math.sin(turn)) * (1 + math.tan(math.radians(self.shear)))
        side = size * stretch * (1 + self.scaling) + 2 * self.translation
        return size + 2 * math.ceil((side - size) / 2)


@dataclass(frozen=True)
class Appearance(Settings):
    """The strength of each change; 0 turns it off."""

    contrast: Annotated[float, Limits(ge=0, le=3)]
    relief: Annotated[float, Limits(ge=0)]
    fill: Annotated[float, Limits(ge=0, le=1)]
    roughness: Annotated[float, Limits(ge=0)]
    blur: Annotated[float, Limits(ge=0)]
    noise: Annotated[float, Limits(ge=0)]


class Draws:
    """Random numbers of the shape (N, 1, 1, 1), one for each patch."""

    def __init__(self, patches: Tensor, generator: Generator) -> None:
        self.count, self.device, self.generator = len(patches), patches.device, generator

    def between(self, low: float, high: float) -> Tensor:
        shape = (self.count, 1, 1, 1)
        return low + (high - low) * torch.rand(shape, generator=self.generator, device=self.device)

    def within(self, limit: float) -> Tensor:
        return self.between(-limit, limit)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, generator=self.generator, device=self.device)


def warp(windows: Tensor, size: int, geometry: Geometry, generator: Generator) -> Tensor:
    """Cut a randomly moved patch of ``size`` from the middle of each square window."""
    draw = Draws(windows, generator)
    angle = draw.within(math.radians(geometry.rotation))
    slant = draw.within(math.radians(geometry.shear)).tan()
    zoom = 1 + draw.within(geometry.scaling)
    offsets = torch.arange(size, device=windows.device) - (size - 1) / 2
    x, y = zoom * offsets[None, :, None], zoom * offsets[:, None, None]
    if geometry.flip:
        x, y = (torch.where(draw.within(1) < 0, -axis, axis) for axis in (x, y))
    across = torch.cat([angle.cos(), angle.sin()], 3)
    down = torch.cat([-angle.sin(), angle.cos()], 3) + slant * across
    shift = torch.cat([draw.within(geometry.translation) for _ in range(2)], 3)
    half = windows.shape[2] / 2
    grid = x * across / half + (y * down + shift) / half
    return functional.grid_sample(windows, grid, padding_mode="reflection", align_corners=False)


def rephotograph(patches: Tensor, strength: Appearance, generator: Generator) -> Tensor:
    """Change the look of square patches of a canvas, and cut ``FILTER_MARGIN`` off each side."""
    draw = Draws(patches, generator)
    size = patches.shape[2]
    down = math.tau * torch.fft.fftfreq(size, device=patches.device)[:, None]
    across = math.tau * torch.fft.rfftfreq(size, device=patches.device)
    half_square = -0.5 * (down**2 + across**2)
    spectrum_of = torch.fft.rfft2

    def gaussian(sigma: Tensor | float) -> Tensor:
        return (sigma**2 * half_square).exp()

    def image_of(spectrum: Tensor) -> Tensor:
        image: Tensor = torch.fft.irfft2(spectrum, s=(size, size))
        return image

    def contrast_of(image: Tensor) -> Tensor:
        return spread(image_of(spectrum_of(image) * gaussian(CONTRAST_BLUR)))

    image = standardised(_tone_curve(patches, strength.contrast, draw))

    # A deeper etch makes edges glow, and throws shadows away from the detector.
    softened = spectrum_of(image.mean(1, keepdim=True)) * gaussian(0.8)
    slope_x, slope_y = image_of(softened * 1j * across), image_of(softened * 1j * down)
    bearing = draw.within(math.pi)
    glow = draw.between(-0.5, 1.5) * centred(torch.hypot(slope_x, slope_y))
    shadow = draw.between(0, 1.5) * (bearing.cos() * slope_x + bearing.sin() * slope_y)
    spectrum = spectrum_of(image + strength.relief * (glow + shadow))

    # A lighter one leaves only the outlines of what a deeper one fills with contrast.
    faded = strength.fill * draw.between(-0.375, 1)
    spectrum = spectrum * (1 - faded * gaussian(draw.between(1.5, 6)))

    # Either leaves a roughness of its own on the matrix.
    grain = draw.between(0.5, 1.6)
    rough = spectrum_of(draw.normal(1, size, size)) * (gaussian(grain) - gaussian(3 * grain))
    rough_share = draw.between(0, strength.roughness)
    spectrum = spectrum + rough * rough_share * spread(image_of(spectrum)) / spread(image_of(rough))

    image = standardised(image_of(spectrum * gaussian(draw.between(0, strength.blur))))
    image = image + draw.between(0, strength.noise) * draw.normal(1, size, size)

    # A whole micrograph with this look would have been brought back to the canvas's contrast.
    gain = contrast_of(patches) / contrast_of(image) * draw.within(strength.contrast / 3).exp()
    image = image * gain + patches.mean(PER_PATCH, keepdim=True)
    return image[..., FILTER_MARGIN:-FILTER_MARGIN, FILTER_MARGIN:-FILTER_MARGIN]


def _tone_curve(patches: Tensor, strength: float, draw: Draws) -> Tensor:
    """A rising, piecewise linear curve with log-normal slopes."""
    slopes = (strength * draw.normal(TONE_SEGMENTS)).exp()
    starts = slopes.cumsum(1) - slopes
    place = patches.flatten(1) / TONE_SEGMENT_WIDTH + TONE_SEGMENTS / 2
    segment = place.clamp(0, TONE_SEGMENTS - 1).long()
    curved = starts.gather(1, segment) + slopes.gather(1, segment) * (place - segment)
    return curved.view_as(patches)
