"""The saved format: a folder with ``model.json`` and ``arrays.safetensors``, and no code."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from matdl.errors import UserError
from matdl.io.atomic import whole, write_json

FORMAT_VERSION = 1
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Stored:
    """``kind`` is a word of matdl's own, never the name of a class."""

    kind: str
    facts: dict[str, Any]
    arrays: Arrays


def pack(arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})


def write_model(folder: Path, stored: Stored) -> None:
    content = pack(stored.arrays)
    with whole(folder) as draft:
        write_json(
            draft / DESCRIPTION,
            {
                "format_version": FORMAT_VERSION,
                "kind": stored.kind,
                "arrays_sha256": sha256(content).hexdigest(),
                "facts": stored.facts,
            },
        )
        (draft / ARRAYS).write_bytes(content)


def read_model(folder: Path) -> Stored:
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version = description["format_version"]
        if version > FORMAT_VERSION:
            raise UserError(f"{folder}: has format {version}, of a newer matdl; upgrade matdl.")
        content = (folder / ARRAYS).read_bytes()
        if sha256(content).hexdigest() != description["arrays_sha256"]:
            raise damaged(folder, f"{ARRAYS} has changed")
        arrays = safetensors.numpy.load(content)
        return Stored(str(description["kind"]), description["facts"], arrays)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise damaged(folder, f"{type(error).__name__}: {error}") from error


def damaged(folder: Path, reason: str) -> UserError:
    return UserError(f"{folder}: the saved model is damaged ({reason}); copy it again or retrain.")
