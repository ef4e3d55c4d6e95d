"""Reading tables as people save them, and writing CSV that is safe to open."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from matdl.errors import UserError, suggest
from matdl.io.atomic import whole

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
MAX_BYTES = 100_000_000

Row = list[str]
Rows = dict[int, Row]


def read_cells(
    path: Path, find_header: Callable[[Rows], int | None], header_hint: str
) -> pd.DataFrame:
    """A table's cells as stripped text, indexed by their row in the file, counted from 1.

    ``find_header`` gives the header's row, if there is one, which also settles the separator.
    Titles above it, repeats of it, empty rows and ``#`` comments are dropped.
    """
    if not path.is_file():
        raise UserError(f"{path}: no such file; check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: is over {MAX_BYTES // 10**6} MB; check that it is the table.")
    tables = []
    for reading in _readings(path):
        rows = {n: [cell.strip() for cell in row] for n, row in enumerate(reading, 1)}
        start = find_header(rows)
        if start is not None:
            tables.append((rows[start], {n: row for n, row in rows.items() if n > start}))
    if not tables:
        raise UserError(f"{path}: found no header; it needs {header_hint}.")
    header, rows = max(tables, key=lambda table: len(table[0]))
    body = {}
    for number, row in rows.items():
        if any(row[len(header) :]) and not row[0].startswith("#"):
            raise UserError(
                f"{path}, row {number}: has more cells than the header; "
                "put quotes around a cell that contains the separator."
            )
        if any(row) and row != header and not (row[0].startswith("#") and not any(row[1:])):
            body[number] = (row + [""] * len(header))[: len(header)]
    if not body:
        raise UserError(f"{path}: has a header but no rows; add them.")
    cells = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)
    return cells.loc[:, [bool(name) for name in header]]


def _readings(path: Path) -> list[list[Row]]:
    """Every way to cut the file into rows: one a sheet, or one a separator."""
    from charset_normalizer import from_bytes

    try:
        if path.suffix.lower() in WORKBOOKS:
            sheets = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False)
            return [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values()]
        encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
        text = str(from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1).best())
        return [
            list(csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True))
            for mark in SEPARATORS
        ]
    except Exception as error:  # The parsers share no narrower type.
        raise UserError(
            f"{path}: cannot be read as a table ({error}); save it as CSV or .xlsx."
        ) from error


def column_key(name: str) -> str:
    """A column's name without case, unit or punctuation: ``Impact energy (J)``, impact_energy."""
    return re.sub(r"[\W_]+", "_", re.sub(r"\(.*?\)|\[.*?\]", "", name.casefold())).strip("_")


def find_column(path: Path, cells: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The column that goes by the first of these names to be present."""
    for name in names:
        exact = [column for column in cells.columns if column == name]
        found = exact or [c for c in cells.columns if column_key(c) == column_key(name)]
        if len(found) > 1:
            raise UserError(f"{path}: {len(found)} columns are named {name}; rename all but one.")
        if found:
            return found[0]
    return None


def require_column(path: Path, cells: pd.DataFrame, name: str, setting: str) -> str:
    column = find_column(path, cells, [name])
    if column is None:
        raise UserError(f"{path}: has no column {name} ({setting}); {suggest(name, cells.columns)}")
    return column


def write_csv(path: Path, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, or its parts as they come.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    parts = [table] if isinstance(table, pd.DataFrame) else table
    with (
        whole(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        for number, part in enumerate(parts):
            safe = part.rename(columns=_inert)
            for column in safe.select_dtypes(exclude=["number", "bool"]):
                safe[column] = safe[column].map(_inert)
            safe.to_csv(file, header=number == 0, index=False, float_format="%.10g")


def _inert(cell: object) -> object:
    if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell):
        return cell if re.fullmatch(r"[+-]?\d+(\.\d+)?", cell) else f"'{cell}"
    return cell
