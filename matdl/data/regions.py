"""The samples of an image task: whole micrographs, spatial blocks or patches."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from matdl.data.micrographs import Micrographs
from matdl.errors import UserError

Unit = Literal["specimen", "micrograph", "block"]


@dataclass(frozen=True)
class Region:
    """A rectangle of ``Micrographs.items[micrograph]``, held out together with its ``group``."""

    micrograph: int
    top: int
    left: int
    height: int
    width: int
    label: int
    group: str
    unit: Unit

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def grid_shape(height: int, width: int, size: int, stride: int) -> tuple[int, int]:
    """Rows and columns of patches. As in the paper, one that would cross the edge is not cut."""
    return (height - size) // stride + 1, (width - size) // stride + 1


def grid_corners(height: int, width: int, size: int, stride: int) -> NDArray[np.int64]:
    """(top, left) of each patch, row by row."""
    return np.indices(grid_shape(height, width, size, stride)).reshape(2, -1).T * stride


def whole_micrographs(data: Micrographs) -> list[Region]:
    return [
        Region(
            index,
            0,
            0,
            item.pixels.shape[0],
            item.pixels.shape[1],
            data.classes.index(item.label),
            item.specimen or item.id,
            "specimen" if item.specimen else "micrograph",
        )
        for index, item in enumerate(data.items)
    ]


def separable_regions(data: Micrographs, folds: int, patch_size: int) -> list[Region]:
    """For each class, the largest unit that it has two of: specimen, micrograph or block."""
    wholes = whole_micrographs(data)
    groups = defaultdict(list)
    for region in wholes:
        groups[region.label].append(region.group)
    regions = []
    for region in wholes:
        name = data.items[region.micrograph].id
        if len(set(groups[region.label])) > 1:
            regions.append(region)
        elif len(groups[region.label]) > 1:
            regions.append(replace(region, group=name, unit="micrograph"))
        else:
            regions += _blocks(region, name, folds, patch_size)
    return regions


def _blocks(whole: Region, name: str, folds: int, patch_size: int) -> list[Region]:
    gap = patch_size // 2
    length = max(whole.height, whole.width)
    count = min(folds, (length + gap) // (patch_size + gap))
    if count < 2:
        raise UserError(
            f"{name}: is its class's only micrograph and too small to cut into two blocks of "
            f"{patch_size} pixels with a gap; add another, lower model.patch_size or set folds=0."
        )
    span = (length + gap) // count - gap
    blocks = []
    for i in range(count):
        block = replace(whole, group=f"{name} block {i + 1}", unit="block")
        if whole.width == length:
            blocks.append(replace(block, left=i * (span + gap), width=span))
        else:
            blocks.append(replace(block, top=i * (span + gap), height=span))
    return blocks


def patches_of(region: Region, size: int, stride: int) -> list[Region]:
    return [
        replace(region, top=region.top + top, left=region.left + left, height=size, width=size)
        for top, left in grid_corners(region.height, region.width, size, stride).tolist()
    ]
