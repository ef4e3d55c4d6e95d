"""Augmented training patches, cut on the device from micrographs that live there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Generator, Tensor

from matdl.data.regions import Region
from matdl.data.tone import Canvas
from matdl.networks.augment import FILTER_MARGIN, Appearance, Geometry, rephotograph, warp


class CanvasStore:
    """Canvases of any sizes in one tensor, so that one gather cuts a whole batch."""

    def __init__(self, canvases: Sequence[Canvas], device: torch.device) -> None:
        self.widths = [canvas.shape[2] for canvas in canvases]
        self.starts = np.cumsum([0] + [canvas[0].size for canvas in canvases]).tolist()
        flat = np.concatenate([canvas.reshape(len(canvas), -1) for canvas in canvases], axis=1)
        self.values = torch.from_numpy(flat).to(device)

    def pixels(self, region: Region) -> Tensor:
        """(C, H, W), without a copy."""
        index = region.micrograph
        canvas = self.values[:, self.starts[index] : self.starts[index + 1]]
        return canvas.unflatten(1, (-1, self.widths[index]))[(slice(None), *region.window)]


class PatchCutter:
    """Cuts a patch from anywhere in a region. Beyond its edge a region is mirrored, never left."""

    def __init__(
        self,
        store: CanvasStore,
        regions: Sequence[Region],
        size: int,
        geometry: Geometry,
        appearance: Appearance | None,
    ) -> None:
        self.store, self.size, self.geometry, self.appearance = store, size, geometry, appearance
        layout = []
        for region in regions:
            pitch = store.widths[region.micrograph]
            origin = store.starts[region.micrograph] + region.top * pitch + region.left
            layout.append((origin, pitch, region.height, region.width))
        self.layout = torch.tensor(layout, device=store.values.device)

    def __call__(self, regions: Tensor, generator: Generator) -> Tensor:
        """One float32 patch for each region number, as (N, C, size, size)."""
        origin, pitch, height, width = self.layout[regions].T[..., None]
        padded = self.size + (2 * FILTER_MARGIN if self.appearance else 0)
        reach = self.geometry.reach(padded)
        offsets = torch.arange(reach, device=regions.device) - (reach - self.size) // 2

        def positions(length: Tensor) -> Tensor:
            chance = torch.rand(length.shape, generator=generator, device=length.device)
            folded = ((chance * (length - self.size + 1)).long() + offsets) % (2 * length)
            return torch.minimum(folded, 2 * length - 1 - folded)

        places = (origin + positions(height) * pitch)[:, :, None] + positions(width)[:, None]
        windows = torch.stack([plane.take(places) for plane in self.store.values], 1).float()
        patches = warp(windows, padded, self.geometry, generator)
        return rephotograph(patches, self.appearance, generator) if self.appearance else patches
