"""A measured property of each class, and the value that class probabilities imply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matdl.data.labels import label_key
from matdl.errors import UserError
from matdl.io.tables import Rows, column_key, read_cells
from matdl.settings import Settings

NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?"
SPREAD_WORDS = {"sd", "std", "stdev", "deviation", "spread", "sigma"}


@dataclass(frozen=True)
class ClassProperty(Settings):
    """``mean`` and ``sd`` are in class order, in the unit that ``name`` states."""

    name: str
    mean: list[float]
    sd: list[float]

    def expect(
        self, probabilities: NDArray[np.floating]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Mean and standard deviation of the mixture of the classes, for (N, classes)."""
        expected = probabilities @ np.array(self.mean)
        scatter = np.square(self.sd) + np.square(np.array(self.mean) - expected[:, None])
        return expected, np.sqrt((probabilities * scatter).sum(axis=1))


def read_class_property(path: Path, classes: Sequence[str]) -> ClassProperty:
    """Read the columns class, value and optionally sd. A value may also read ``440 ± 47``."""
    keys = [label_key(name) for name in classes]
    cells = read_cells(
        path,
        lambda rows: _header_row(rows, keys),
        "the class's name first, then the property's, then optionally sd",
    )
    names = list(cells.columns)
    has_sd = len(names) == 3 and bool(SPREAD_WORDS & set(column_key(names[2]).split("_")))
    if len(names) != 2 + has_sd:
        raise UserError(
            f"{path}: has the columns {', '.join(names)}; keep the class, one property and "
            "optionally a column named sd."
        )
    found: dict[str, tuple[float, float]] = {}
    for row, (label, value, *rest) in zip(cells.index, cells.to_numpy(), strict=True):
        key, place = label_key(label), f"{path}, row {row}"
        if key not in keys:
            continue
        if key in found:
            raise UserError(f"{place}: repeats the class {label}; keep one row a class.")
        mean, *spread = re.split(r"±|\+/?-", value, maxsplit=1)
        spread += filter(None, rest)
        found[key] = _number(mean, place), abs(_number(spread[0], place)) if spread else 0.0
    for name, key in zip(classes, keys, strict=True):
        if key not in found:
            raise UserError(f"{path}: has no row for the class {name} in its first column; add it.")
    return ClassProperty(
        name=names[1], mean=[found[key][0] for key in keys], sd=[found[key][1] for key in keys]
    )


def _header_row(rows: Rows, keys: list[str]) -> int | None:
    """The last row of two or more names above the first class."""
    found = None
    for number, row in rows.items():
        filled = [cell for cell in row if cell]
        if len(filled) < 2 or filled[0].startswith("#"):
            continue
        if label_key(filled[0]) in keys:
            return found
        if not re.match(NUMBER + r"\s*($|±|\+)", filled[1]):
            found = number
    return found


def _number(cell: str, place: str) -> float:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(NUMBER, text):
        raise UserError(f"{place}: {cell!r} is not a number; write it like 440.5 or 440.5 ± 47.")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise UserError(
            f"{place}: the comma in {text} could mark thousands or decimals; "
            f"write {text.replace(',', '')} or {text.replace(',', '.')}."
        )
    return float(text.replace(",", "."))
