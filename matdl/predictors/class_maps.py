"""A micrograph tinted by the class of each place in it."""

import colorsys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from matdl.data.tone import to_display
from matdl.io.images import Pixels

# Okabe and Ito's colours, which people with any colour vision can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442")
TINT = 0.4
LONGEST_SIDE = 2048
LINE, TEXT = 24, 15


def class_colours(count: int) -> list[str]:
    hues = [colorsys.hsv_to_rgb(0.618 * i % 1, 0.7, 0.45 + 0.25 * (i % 3)) for i in range(count)]
    further = ["#" + bytes(round(255 * value) for value in rgb).hex() for rgb in hues]
    return [*PALETTE, *further][:count]


def tinted(
    pixels: Pixels, patch_classes: NDArray[np.integer], patch_size: int, stride: int, classes: int
) -> Image.Image:
    """Each pixel takes the class of the patch whose centre is nearest."""
    picture = Image.fromarray(to_display(pixels)).convert("L")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))

    def nearest(shown: int, axis: int) -> NDArray[np.intp]:
        place = (np.arange(shown) + 0.5) * pixels.shape[axis] / shown
        cell = np.round((place - patch_size / 2) / stride)
        return cell.clip(0, patch_classes.shape[axis] - 1).astype(np.intp)

    palette = np.array([list(bytes.fromhex(c[1:])) for c in class_colours(classes)], np.uint8)
    colours = palette[patch_classes][nearest(picture.height, 0)][:, nearest(picture.width, 1)]
    return Image.blend(picture.convert("RGB"), Image.fromarray(colours), TINT)


def with_legend(
    picture: Image.Image, caption: str, classes: Sequence[str], colours: Sequence[str] = ()
) -> Image.Image:
    """Add a strip below the picture, with the caption and each class's colour."""
    lengths = [round(font().getlength(name)) + 2 * LINE for name in classes]
    width = max(picture.width, round(font().getlength(caption)) + 12, *lengths)
    places, left, top = [], 6, picture.height + LINE + 4
    for length in lengths:
        if left + length > width + LINE:
            left, top = 6, top + LINE
        places.append((left, top))
        left += length
    page = Image.new("RGB", (width, top + LINE), "white")
    page.paste(picture)
    pen = ImageDraw.Draw(page)
    pen.text((6, picture.height + 4), caption, "black", font())
    for (left, top), name, colour in zip(
        places, classes, colours or class_colours(len(classes)), strict=True
    ):
        pen.rectangle((left, top, left + TEXT, top + TEXT), colour)
        pen.text((left + LINE, top - 1), name, "black", font())
    return page


@cache
def font() -> ImageFont.FreeTypeFont:
    # Pillow's own font has no Greek or Cyrillic, and matplotlib's is always installed.
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), TEXT)
