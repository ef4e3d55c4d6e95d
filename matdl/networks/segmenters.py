"""Networks that give every pixel a class."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from matdl.networks.backbones import make_encoder
from matdl.networks.small_cnn import WIDTH, SmallCNN
from matdl.settings import Limits, Settings

SMALL_CNN = "small_cnn"
# The decoder's channels at 1/2, 1/4, 1/8, 1/16 and 1/32 of the resolution.
WIDTHS = (32, 32, 64, 128, 128)
# A tile's look is described in cells of this size.
CELL = 32
PATCHES_AT_ONCE = 1024


@dataclass(frozen=True)
class SegmenterDesign(Settings):
    """``crop`` is the side of a training crop or, for ``patch``, of the patch around a pixel."""

    method: Literal["convolutional", "patch"]
    backbone: str
    stages: Annotated[int, Limits(ge=1, le=4)]
    crop: Annotated[int, Limits(ge=8, le=2048)]
    # The encoder sees the image shrunk this much; the patch method classifies every such pixel.
    stride: Literal[1, 2, 4, 8]


def _convolution(before: int, after: int, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def _enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    """By a power of two and then cut to size, so that odd sizes stay aligned."""
    factor = 2 ** round(math.log2(like.shape[3] / coarse.shape[3]))
    fine = functional.interpolate(coarse, scale_factor=factor)
    if fine.shape[2:] == like.shape[2:]:
        return fine
    return functional.pad(
        fine, (0, like.shape[3] - fine.shape[3], 0, like.shape[2] - fine.shape[2])
    )


class ConvolutionalSegmenter(nn.Module):
    """A pretrained encoder and a light decoder, which never works at the full resolution.

    The encoder sees a shrunk image, for context. Beside it each 2 x 2 block of pixels enters and
    leaves as channels, so that no detail is lost.
    """

    def __init__(
        self, design: SegmenterDesign, channels: int, classes: int, pretrained: bool | str
    ) -> None:
        super().__init__()
        self.encoder, depths = make_encoder(
            design.backbone, range(design.stages + 1), pretrained, channels
        )
        widths = WIDTHS[: len(depths)]
        self.laterals = nn.ModuleList(map(_convolution, depths, widths, [1] * len(depths)))
        self.steps = nn.ModuleList(map(_convolution, widths[1:], widths))
        # Padded further, an image's edge would not lie where training found edges.
        self.stride, self.multiple = design.stride, max(2, design.stride)
        self.last = _convolution(widths[0], widths[0]) if design.stride > 1 else nn.Identity()
        self.detail = nn.Sequential(
            _convolution(4 * channels, widths[0]), _convolution(widths[0], widths[0])
        )
        self.head = nn.Sequential(
            _convolution(widths[0], widths[0]), nn.Conv2d(widths[0], 4 * classes, 1)
        )
        self.described = min(2, design.stages)
        self.width = depths[self.described]

    def forward(self, images: Tensor) -> Tensor:
        return self._one_way(images)[0]

    def dense(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, classes, H, W) of logits, and (N, width, H / CELL, W / CELL) of features.

        The logits are the mean of the image's and its mirror image's.
        """
        logits, look = self._one_way(images)
        return logits.lerp(self._one_way(images.flip(3))[0].flip(3), 0.5), look

    def _one_way(self, images: Tensor) -> tuple[Tensor, Tensor]:
        coarse = functional.avg_pool2d(images, self.stride)
        levels = self.encoder(coarse.contiguous(memory_format=torch.channels_last))
        blocks = functional.pixel_unshuffle(images, 2).contiguous(memory_format=torch.channels_last)
        x = self.laterals[-1](levels[-1])
        for number in reversed(range(len(levels) - 1)):
            x = _enlarged(self.steps[number](x), levels[number])
            x = x + self.laterals[number](levels[number])
        x = _enlarged(self.last(x), blocks)
        logits = self.head(x + self.detail(blocks))
        cells = max(1, images.shape[2] // CELL), max(1, images.shape[3] // CELL)
        look = functional.adaptive_avg_pool2d(levels[self.described].detach(), cells)
        return functional.pixel_shuffle(logits, 2), look


class PatchSegmenter(nn.Module):
    """Classifies a pixel from the patch around it. ``forward`` takes patches, as in training."""

    multiple = CELL
    offsets: Tensor
    features: nn.Module

    def __init__(
        self, design: SegmenterDesign, channels: int, classes: int, pretrained: bool | str
    ) -> None:
        super().__init__()
        self.size, self.stride = design.crop, design.stride
        if design.backbone == SMALL_CNN:
            small = SmallCNN(channels, classes, design.crop)
            self.features, self.head, self.width = small.features, small.head, WIDTH
        else:
            encoder, (depth,) = make_encoder(design.backbone, [design.stages], pretrained, channels)
            self.features, self.width = _Unpooled(encoder, depth), WIDTH
            self.head = nn.Sequential(nn.Linear(WIDTH, classes))
        # Added to the logits, to undo the sampling's favour for rare classes.
        self.register_buffer("offsets", torch.zeros(classes))

    def forward(self, patches: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(patches))
        return logits

    def dense(self, images: Tensor) -> tuple[Tensor, Tensor]:
        (image,), size, stride = images, self.size, self.stride
        before = size // 2 - stride // 2
        padded = functional.pad(image, (before, size - before) * 2, mode="reflect")
        rows, columns = (side // stride for side in image.shape[1:])
        patches = padded.unfold(1, size, stride).unfold(2, size, stride).permute(1, 2, 0, 3, 4)
        some_rows = patches[:rows, :columns].split(max(1, PATCHES_AT_ONCE // columns))
        logits, looks = [], []
        for own in some_rows:
            features = self.features(
                own.flatten(0, 1).contiguous(memory_format=torch.channels_last)
            )
            logits.append(self.head(features) + self.offsets)
            looks.append(
                functional.avg_pool1d(features.view(len(own), columns, -1).mT, CELL // stride)
            )
        grid = torch.cat(logits).T.reshape(1, -1, rows, columns)
        look = functional.avg_pool2d(torch.cat(looks).transpose(0, 1)[None], (CELL // stride, 1))
        return functional.interpolate(grid, image.shape[1:], mode="bilinear"), look


class _Unpooled(nn.Module):
    """An encoder whose map is flattened, not averaged: the middle of the patch must stand out."""

    def __init__(self, encoder: nn.Module, depth: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.mix = nn.Sequential(
            nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(9 * depth, WIDTH), nn.ReLU()
        )

    def forward(self, patches: Tensor) -> Tensor:
        features: Tensor = self.mix(self.encoder(patches)[0])
        return features


Segmenter = ConvolutionalSegmenter | PatchSegmenter


def make_segmenter(
    design: SegmenterDesign, channels: int, classes: int, pretrained: bool | str = False
) -> Segmenter:
    kind = PatchSegmenter if design.method == "patch" else ConvolutionalSegmenter
    network: Segmenter = kind(design, channels, classes, pretrained)
    return network.to(memory_format=torch.channels_last)
