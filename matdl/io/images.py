"""Reading and finding image files."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from matdl.errors import UserError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
MAX_PIXELS = 128_000_000
# Prediction writes its pictures under these names, and they are never input.
CLASS_MAPS, OVERLAYS = "class_maps", "overlays"

Pixels = NDArray[Any]


@dataclass(frozen=True)
class Image:
    """``pixels`` is (H, W) if the picture is grey, else (H, W, 3), in the file's own depth."""

    pixels: Pixels


def read_image(path: str | Path) -> Image:
    """Read a PNG, JPEG, BMP or the first page of a TIFF. Alpha is dropped, palettes applied."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"{path}: no such image; check the name.")
    try:
        with path.open("rb") as file:
            is_tiff = file.read(2) in (b"II", b"MM")
        pixels = _read_tiff(path) if is_tiff else _read_picture(path)
    except UserError:
        raise
    except PIL.Image.DecompressionBombError:
        raise _too_large(path) from None
    except Exception as error:  # The decoders share no narrower type.
        reason = "unknown format" if isinstance(error, PIL.UnidentifiedImageError) else error
        raise UserError(
            f"{path}: cannot be read as a PNG, JPEG, BMP or TIFF image ({reason}); "
            "export it again or remove it."
        ) from error
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise UserError(f"{path}: has NaN or infinite pixels; fill or crop them.")
    return Image(plain_channels(pixels))


def plain_channels(pixels: Pixels) -> Pixels:
    """Drop alpha, and the repeated channels of grey that was stored as colour."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]
        if (pixels == pixels[..., :1]).all():
            pixels = pixels[..., 0]
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def _read_tiff(path: Path) -> Pixels:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.imagewidth * page.imagelength * page.imagedepth > MAX_PIXELS:
            raise _too_large(path)
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            return _read_picture(path)
        # The axes are: separate samples, depth, rows, columns, interleaved samples.
        pixels: Pixels = page.asarray(squeeze=False)[:, 0]
        pixels = pixels[0] if len(pixels) == 1 else np.moveaxis(pixels[..., 0], 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            # The format asks for 16-bit colours, but some instruments write 8.
            colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            pixels = colours.astype(np.uint8)[pixels[..., 0].astype(np.uint16)]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    return pixels


def _read_picture(path: Path) -> Pixels:
    with PIL.Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")) as picture:
        if picture.width * picture.height > MAX_PIXELS:
            raise _too_large(path)
        if picture.format == "PNG":
            # Pillow would cut 16-bit colour to 8 bits.
            from imagecodecs import png_decode

            return png_decode(path.read_bytes())
        upright = PIL.ImageOps.exif_transpose(picture)
        return np.asarray(upright if upright.mode == "L" else upright.convert("RGB"))


def _too_large(path: Path) -> UserError:
    return UserError(f"{path}: has over {MAX_PIXELS:,} pixels; cut it into smaller images.")


def find_images(folder: Path) -> list[Path]:
    """The images in and below a folder, by name. Hidden files and folders are passed over."""
    found = []
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in ("__MACOSX", CLASS_MAPS, OVERLAYS)
            and Path(parent, name).resolve() not in visited
        )
        found += [
            Path(parent, name)
            for name in files
            if not name.startswith(".") and name.lower().endswith(SUFFIXES)
        ]
    if not found:
        raise UserError(f"{folder}: holds no PNG, JPEG, BMP or TIFF image; check the path.")
    return sorted(found)


def pixel_digest(pixels: Pixels) -> str:
    """Equal for equal pictures, whatever format they were saved in, and for 8 bits saved as 16."""
    if pixels.dtype == np.uint16 and not (pixels % 257).any():
        pixels = (pixels // 257).astype(np.uint8)
    return sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()
