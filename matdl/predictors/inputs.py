"""The images that a user hands to a model, read one at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from matdl.data.catalogue import Entry, catalogue
from matdl.errors import UserError
from matdl.io.images import Pixels, plain_channels, read_image

Inputs = str | Path | Pixels | Sequence[str | Path | Pixels]


@dataclass(frozen=True)
class Input:
    id: str
    source: Path | Pixels
    # What a listing or the image's folder calls it, if anything.
    label: str = ""
    entry: Entry | None = None

    @property
    def name(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else f"array {self.id}"

    def read(self) -> Pixels:
        if isinstance(self.source, Path):
            return read_image(self.source).pixels
        shape = self.source.shape
        if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
            raise UserError(
                f"{self.name}: has the shape {shape}; give (H, W) or (H, W, 3), or a list of them."
            )
        if self.source.dtype.kind not in "biuf" or not np.isfinite(self.source).all():
            raise UserError(f"{self.name}: has values that are not finite numbers; fill them.")
        return plain_channels(self.source)


def list_inputs(
    inputs: Inputs, entries_of: Callable[[Path], list[Entry]] = catalogue
) -> list[Input]:
    """Files keep their names as ids, and arrays get their positions."""
    found = []
    for number, given in enumerate(
        [inputs] if isinstance(inputs, str | Path | np.ndarray) else inputs
    ):
        if isinstance(given, str | Path):
            entries = entries_of(Path(given).expanduser())
            found += [Input(entry.id, entry.path, entry.label, entry) for entry in entries]
        else:
            found.append(Input(str(number), np.asarray(given)))
    if not found:
        raise UserError("There is no image; give at least one.")
    if len({item.id for item in found}) < len(found):
        return [replace(i, id=i.name) if isinstance(i.source, Path) else i for i in found]
    return found
