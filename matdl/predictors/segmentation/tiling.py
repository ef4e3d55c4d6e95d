"""Running a network over an image of any size, in overlapping tiles that fade into each other."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from matdl.data.exposure import Exposure
from matdl.io.images import Pixels
from matdl.networks.segmenters import CELL, Segmenter

TILE, OVERLAP = 1024, 128
# Tiles start on multiples of this, as the encoder's coarsest cells do, and are at least as large.
GRID, KEPT_CELLS = 64, 64


def _spans(length: int, tile: int) -> list[slice]:
    """As few as cover the length, all alike, and starting where the network's own grid does."""
    count = max(1, -(-(length - OVERLAP) // (tile - OVERLAP)))
    step = GRID * -(-(length - OVERLAP) // (count * GRID))
    starts = [n * step for n in range(count) if n == 0 or n * step + OVERLAP < length]
    return [
        slice(start, length if start == starts[-1] else start + step + OVERLAP) for start in starts
    ]


def _fade(span: slice, length: int, device: torch.device) -> Tensor:
    """Weights that add up to 1 across an overlap, and are 0 where a tile's edge is felt most."""
    ramp = ((torch.arange(OVERLAP, device=device) + 0.5) * 2 / OVERLAP - 0.5).clamp(0, 1)
    weights = torch.ones(span.stop - span.start, device=device)
    if span.start:
        weights[:OVERLAP] *= ramp
    if span.stop < length:
        weights[-OVERLAP:] *= 1 - ramp
    return weights


def strips(
    network: Segmenter,
    pixels: Pixels,
    exposure: Exposure,
    channels: int,
    looks: list[Tensor],
    tile: int = TILE,
) -> Iterator[tuple[slice, Tensor]]:
    """Rows of the image, from the top, with their (classes, rows, W) probabilities.

    ``looks`` gains (cells, features) from each tile.
    """
    (height, width), device = pixels.shape[:2], next(network.parameters()).device
    carried: Tensor | None = None
    for rows in _spans(height, tile):
        strip = None
        for columns in _spans(width, tile):
            canvas = exposure.canvas(pixels[rows, columns], channels)
            _, h, w = canvas.shape
            padding = [
                (0, 0),
                *((0, max(-side % network.multiple, GRID - side)) for side in (h, w)),
            ]
            padded = torch.from_numpy(np.pad(canvas, padding, mode="reflect")).to(device)
            logits, look = network.dense(padded[None])
            cells = look[0, :, : h // CELL or 1, : w // CELL or 1].flatten(1).T
            looks.append(cells[:: len(cells) // KEPT_CELLS | 1].float())
            own = logits[0, :, :h, :w].float().contiguous().softmax(dim=0)
            strip = own.new_zeros(len(own), h, width) if strip is None else strip
            strip[:, :, columns].addcmul_(own, _fade(columns, width, device))
        assert strip is not None
        strip *= _fade(rows, height, device)[:, None]
        if carried is not None:
            strip[:, :OVERLAP] += carried
        done = strip.shape[1] - (OVERLAP if rows.stop < height else 0)
        carried = strip[:, done:].clone()
        yield slice(rows.start, rows.start + done), strip[:, :done]
