"""IDX files of bytes, as MNIST and Fashion-MNIST come."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matdl.errors import UserError

MAX_BYTES = 1_000_000_000
NAME = re.compile(r"(train|t10k|test)-(images|labels)[-.]idx[13]-ubyte(\.gz)?")


def idx_files(folder: Path) -> dict[tuple[str, str], Path]:
    """By (train or test, images or labels)."""
    found = {file: NAME.fullmatch(file.name) for file in sorted(folder.glob("*idx*"), reverse=True)}
    return {("train" if m[1] == "train" else "test", m[2]): file for file, m in found.items() if m}


def read_idx(path: Path, axes: int) -> NDArray[np.uint8]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if file.read(4) != bytes([0, 0, 8, axes]):
                raise ValueError(f"it does not start as one of bytes with {axes} axes")
            shape = struct.unpack(f">{axes}I", file.read(4 * axes))
            if not 0 < math.prod(shape) <= MAX_BYTES:
                raise ValueError(f"it is empty or over {MAX_BYTES:,} bytes")
            return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape).copy()
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise UserError(
            f"{path}: cannot be read as an IDX file ({error}); get it again."
        ) from error
