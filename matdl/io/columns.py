"""Finding the column that a user means."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from matdl.errors import UserError, suggest

_UNIT_PART = r"[(\uff08].*?[)\uff09]|\[.*?\]"


def full_key(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def column_key(name: str) -> str:
    """A column's name without case, unit or punctuation: ``Impact energy (J)``, impact_energy."""
    return full_key(re.sub(_UNIT_PART, "", name))


def matching_columns(columns: Iterable[str], name: str) -> list[str]:
    """Those spelt the same; else the same but for case and punctuation; else but for a unit.

    Two names that state different units never match.
    """
    known = list(columns)
    bare = not re.search(_UNIT_PART, name)
    return (
        [c for c in known if c == name]
        or [c for c in known if full_key(c) == full_key(name) != ""]
        or [
            c
            for c in known
            if column_key(c) == column_key(name) != "" and (bare or not re.search(_UNIT_PART, c))
        ]
    )


def find_column(place: Path | str, columns: Iterable[str], names: Iterable[str]) -> str | None:
    """The column that goes by the first of these names to be present."""
    for name in names:
        found = matching_columns(columns, name)
        if len(found) > 1:
            raise UserError(
                f"{place}: {len(found)} columns are named {name} ({', '.join(found)}); "
                "spell out the one you mean, or rename the others."
            )
        if found:
            return found[0]
    return None


def require_column(place: Path | str, columns: Iterable[str], name: str, setting: str) -> str:
    column = find_column(place, columns, [name])
    if column is None:
        if others := [own for own in columns if column_key(own) == column_key(name)]:
            raise UserError(
                f"{place}: has {others[0]} in place of {name} ({setting}); convert it to that unit."
            )
        closest = suggest(name, columns, column_key)
        raise UserError(f"{place}: has no column {name} ({setting}); {closest}")
    return column


def require_columns(
    place: Path | str, columns: Iterable[str], names: Iterable[str], setting: str
) -> list[str]:
    """A name with ``*`` in it stands for every column that fits, which may be none."""
    found: list[str] = []
    for name in names:
        if "*" in name and name not in columns:
            pattern = ".*".join(
                re.escape(re.sub(r"\W", "_", p.casefold())) for p in name.split("*")
            )
            found += [column for column in columns if re.fullmatch(pattern, full_key(column))]
        else:
            found.append(require_column(place, columns, name, setting))
    return list(dict.fromkeys(found))
