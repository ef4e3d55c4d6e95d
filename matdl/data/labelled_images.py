"""Micrographs with a class for each pixel, and the parts of them that folds hold out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from typing import Literal

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from matdl.data.catalogue import Entry
from matdl.data.mask_classes import UNLABELLED, ClassChoices, MaskClasses
from matdl.errors import UserError, listed
from matdl.io.images import Pixels, pixel_digest, read_image
from matdl.io.masks import Mask, read_mask

SMALLEST_SIDE, MAX_TRAINING_PIXELS = 32, 400_000_000
# Pixel sizes this close count as equal, and further apart than the second as a slip.
SAME_SIZE, LARGEST_RESCALING = 0.02, 10
BLOCK_GAP = 16

Labels = NDArray[np.uint8]


@dataclass(frozen=True)
class LabelledImage:
    id: str
    specimen: str
    fold: str | None
    pixels: Pixels
    labels: Labels
    digest: str


@dataclass(frozen=True)
class LabelledImages:
    """All at one ``pixel_size_um``, if that is known."""

    items: list[LabelledImage]
    classes: MaskClasses
    pixel_size_um: float | None
    synthetic: bool
    notes: list[str]

    @property
    def channels(self) -> Literal[1, 3]:
        return 3 if any(item.pixels.ndim == 3 for item in self.items) else 1

    @cached_property
    def digest(self) -> str:
        parts = [(i.id, i.specimen, i.fold, i.digest, pixel_digest(i.labels)) for i in self.items]
        return sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Part:
    """An image, or a block of one."""

    image: int
    window: tuple[slice, slice]
    group: str


def load_labelled(
    entries: Sequence[Entry], choices: ClassChoices, pixel_size_um: float | None
) -> LabelledImages:
    for entry in entries:
        if entry.mask is None:
            raise UserError(
                f"{entry.path}: has no mask; add masks/{entry.path.stem}.png, or a listing's mask "
                "column, or remove the image."
            )
    sizes = pixel_sizes(entries, pixel_size_um)
    pairs, total = [], 0
    for entry in entries:
        pixels = read_image(entry.path).pixels
        pairs.append((pixels, mask_for(entry, pixels)))
        if (total := total + pairs[-1][1].places.size) > MAX_TRAINING_PIXELS:
            raise UserError(
                f"{entry.path}: takes the images past {MAX_TRAINING_PIXELS:,} pixels; use fewer."
            )
        if min(pixels.shape[:2]) < SMALLEST_SIDE:
            raise UserError(
                f"{entry.path}: is under {SMALLEST_SIDE} pixels a side; give a larger image."
            )
    contents = {
        str(e.mask): (mask.values, mask.colours)
        for e, (_, mask) in zip(entries, pairs, strict=True)
    }
    classes = MaskClasses.of(contents, choices)
    common = sorted(size or 0 for size in sizes)[(len(sizes) - 1) // 2] or None
    items, rescaled = [], []
    for entry, size, (pixels, mask) in zip(entries, sizes, pairs, strict=True):
        labels, digest = classes.numbers(mask, str(entry.mask)), pixel_digest(pixels)
        if (labels == UNLABELLED).all():
            raise UserError(
                f"{entry.mask}: has no labelled pixel; label some, or remove its image."
            )
        if (shape := shape_at(str(entry.path), labels.shape, size, common)) != labels.shape:
            pixels, labels = resized(pixels, shape), resized_labels(labels, shape)
            rescaled.append(entry.id)
        items.append(LabelledImage(entry.id, entry.specimen, entry.fold, pixels, labels, digest))
    present = sum(class_counts(item.labels, len(classes.names)) > 0 for item in items)
    if np.count_nonzero(present) < 2:
        raise UserError(
            f"{entries[0].mask}: and the other masks hold only one class; label a second."
        )
    notes = [f"Rescaled to {common:g} µm a pixel: {listed(rescaled)}."] if rescaled else []
    return LabelledImages(_with_twins_together(items), classes, common, False, notes)


def _with_twins_together(items: list[LabelledImage]) -> list[LabelledImage]:
    first: dict[str, LabelledImage] = {}
    return [replace(item, specimen=first.setdefault(item.digest, item).specimen) for item in items]


def mask_for(entry: Entry, pixels: Pixels) -> Mask:
    assert entry.mask
    mask = read_mask(entry.mask)
    if mask.places.shape != pixels.shape[:2]:
        (h, w), (height, width) = mask.places.shape, pixels.shape[:2]
        raise UserError(
            f"{entry.mask}: is {w} x {h} pixels, but its image {entry.path.name} is "
            f"{width} x {height}; save the mask at the image's size."
        )
    return mask


def pixel_sizes(entries: Sequence[Entry], usual: float | None) -> list[float | None]:
    sizes = [entry.pixel_size_um or usual for entry in entries]
    if any(sizes) and None in sizes:
        raise UserError(
            f"{entries[sizes.index(None)].path}: has no pixel size, though others have; "
            "fill in the listing's pixel_size_um."
        )
    return sizes


def shape_at(
    name: str, shape: tuple[int, ...], own: float | None, wanted: float | None
) -> tuple[int, int]:
    """An image's height and width at the ``wanted`` pixel size, if both sizes are known."""
    factor = own / wanted if own and wanted else 1
    if abs(factor - 1) <= SAME_SIZE:
        return shape[0], shape[1]
    if (
        not 1 / LARGEST_RESCALING <= factor <= LARGEST_RESCALING
        or shape[0] * shape[1] * factor**2 > MAX_TRAINING_PIXELS
    ):
        raise UserError(
            f"{name}: has {own:g} µm a pixel, too far from the training images' {wanted:g} to "
            "rescale; check its unit, or train at this magnification."
        )
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def resized(pixels: Pixels, shape: tuple[int, int]) -> Pixels:
    if pixels.ndim == 3:
        return np.stack([resized(pixels[..., c], shape) for c in range(3)], axis=2)
    picture = PIL.Image.fromarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))
    values = np.asarray(picture.resize(shape[::-1], PIL.Image.Resampling.BICUBIC))
    return values.round().clip(0, 65535).astype(np.uint16) if pixels.dtype == np.uint16 else values


def resized_labels(labels: Labels, shape: tuple[int, ...]) -> Labels:
    size = shape[1], shape[0]
    return np.asarray(PIL.Image.fromarray(labels).resize(size, PIL.Image.Resampling.NEAREST))


def class_counts(labels: Labels, classes: int) -> NDArray[np.intp]:
    return np.array([np.count_nonzero(labels == number) for number in range(classes)])


def whole_parts(data: LabelledImages) -> tuple[list[Part], str]:
    """Every image, in the largest groups of which there are several; and what those groups are."""
    named = {item.specimen for item in data.items}
    by_specimen = len(named) > 1 and "" not in named
    # Copies of one picture are one group.
    first = {item.digest: item.id for item in reversed(data.items)}
    parts = [
        Part(n, np.s_[:, :], item.specimen if by_specimen else first[item.digest])
        for n, item in enumerate(data.items)
    ]
    return parts, "specimen" if by_specimen else "micrograph"


def blocks_of(data: LabelledImages, count: int) -> list[Part]:
    """The first image in strips with gaps between, cut so that each has the most classes."""
    item = data.items[0]
    options = []
    for axis in np.argsort(item.labels.shape[::-1], kind="stable"):
        edges = np.linspace(0, item.labels.shape[axis] + BLOCK_GAP, count + 1).astype(int).tolist()
        strips = [slice(start, end - BLOCK_GAP) for start, end in pairwise(edges)]
        windows = [(slice(None), own) if axis else (own, slice(None)) for own in strips]
        if edges[1] - BLOCK_GAP >= SMALLEST_SIDE:
            present = [
                np.count_nonzero(class_counts(item.labels[w], len(data.classes.names)))
                for w in windows
            ]
            options.append((min(present), sum(present), windows))
    best = max(options, key=lambda option: option[:2], default=None)
    if not best or not best[0]:
        raise UserError(
            f"{item.id}: is the only image, and cannot be cut into {count} labelled blocks; "
            "add an image, or use folds=0."
        )
    return [Part(0, window, f"{item.id}, block {n}") for n, window in enumerate(best[2], 1)]
