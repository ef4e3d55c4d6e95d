"""What a cell of a table says: a number, nothing, a bound or a word."""

import math
import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache


class Kind(Enum):
    NUMBER = auto()
    NOTHING = auto()
    # Such as <0.6, 150-400 or bal: it belongs among numbers, but states none.
    BOUND = auto()
    DATE = auto()
    WORD = auto()


_NOTHING = re.compile(
    r"|[-\u2010-\u2015\u2212?./]{1,3}|n[/.]a\.?|n\.d\.?|n/d|k\.a\.?|nan|null|<na>|missing"
    r"|not (?:measured|available|reported)|#(?:n/a|nv|div/0!|value!|ref!|num!|name\?)"
    # Na is sodium.
    r"|(?-i:NA|na)",
    re.IGNORECASE,
)
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"
    r"|[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?|\d+(?:[.,]\d+|\.)?|[.,]\d+)"
)
_UNIT = (
    r"(?:[kMGTcmμµunp]?(?:m|g|s|N|Pa|J|W|V|A|Hz|K|l|L|eV|mol|bar|Ω|T)|°\s?[CF]?|º[CF]?|deg ?[CF]?"
    r"|C|F|%|(?:wt|at|vol|mass)\.?\s?-?%|h|hrs?|hours?|min|sec|days?|d|pp[mb]|rpm|H[VB]|HR[BC]"
    r"|ksi|psi|in|lbf?|rad|dpa|microns?)"
)
UNIT = rf"(?:1|{_UNIT}\^?-?[\d²³]?)(?:\s?[/·*]\s?{_UNIT}\^?-?[\d²³]?)*"
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?)(?P<digits>{_DIGITS})(?:(?:[eE]|\s?[x\u00d7]\s?10\^)(?P<power>[+-]?\d{{1,3}}))?"
    r"(?:\s*(?:±|\+/?-|\$?\\pm\$?)\s*[\d.,]*(?:[eE][+-]?\d+)?)?"
    rf"(?P<unit>\s?%|\s?°[CF]?|\s(?!1$){UNIT})?"
)
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    r"|\d\d?[-. ]+[a-z]{3,9}[-., ]+\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:[ T]\d\d?:.*)?|\d\d?:\d\d.*",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"[<>≤≥~≈].*|[\d.,]+\s*(?:[-\u2013]|to)\s*[\d.,]+\s*[a-z%]*"
    r"|bal\.?|balance|rest|trace|none|nd|[+-]?inf",
    re.IGNORECASE,
)
_PLAIN = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    0x2212: 45,
    0x2013: 45,
    0xA0: 32,
}
# Accountants mean a negative number by this, and others an uncertain one.
BRACKETED = re.compile(r"\([\d.,]+\)")
_SPELLINGS = {
    r"[\s^]|^(wt|at|vol|mass)\.?\s?-?": "",
    r"(°|º|deg)(?=[CF])": "",
    r"°|º": "deg",
    r"microns?": "um",
    r"[μµ]": "u",
    r"hours?|hrs?": "h",
    r"sec": "s",
    r"days?": "d",
    r"²": "2",
    r"³": "3",
}
# 1,234 and 1.234 may be either.
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# Instruments write the largest float for a reading that failed.
LARGEST = 1e300


class DoubtfulMarkError(ValueError):
    """The comma in the cell may mark thousands or decimals."""


def _match(cell: str) -> re.Match[str] | None:
    text = re.sub(r"^([\d.,]+)-$", r"-\1", cell.translate(_PLAIN))
    return _NUMBER.fullmatch(re.sub(r"(?<=\d)[ '\u2019\u202f\u2009](?=\d{3}\b)", "", text))


@lru_cache(maxsize=2**14)
def kind_of(cell: str) -> Kind:
    if _match(cell):
        return Kind.NUMBER
    for pattern, kind in ((_NOTHING, Kind.NOTHING), (_DATE, Kind.DATE), (_BOUND, Kind.BOUND)):
        if pattern.fullmatch(cell):
            return kind
    return Kind.WORD


def unit_of(cell: str) -> str:
    return (parts["unit"] or "").strip() if (parts := _match(cell)) else ""


def unit_key(unit: str) -> str:
    """Equal for spellings of one unit, and empty for what is not known as a unit."""
    if not re.fullmatch(UNIT, unit := unit.strip()):
        return ""
    for spellings, key in _SPELLINGS.items():
        unit = re.sub(spellings, key, unit)
    return unit


def _decimal_mark(digits: str) -> str:
    """The decimal mark that these digits prove, if any."""
    marks = re.sub(r"\d", "", digits)
    if not marks or _DOUBTFUL.fullmatch(digits):
        return ""
    if len(marks) > 1 and len(set(marks)) == 1:
        return ".,".replace(marks[0], "")
    return marks[-1]


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    return {_decimal_mark(parts["digits"]) for cell in cells if (parts := _match(cell))} - {""}


def number(cell: str, marks: set[str]) -> float:
    """The value that a cell states, or NaN. ``marks`` are the decimal marks in use around it."""
    if not (parts := _match(cell)):
        return math.nan
    digits = parts["digits"]
    mark = _decimal_mark(digits)
    if doubtful := _DOUBTFUL.fullmatch(digits):
        if doubtful[1] == "," and len(marks) != 1:
            raise DoubtfulMarkError(cell)
        mark = "," if marks == {","} else "."
    digits = digits.replace(".", "").replace(",", ".") if mark == "," else digits.replace(",", "")
    value = float(f"{parts['sign']}{digits}e{parts['power'] or 0}")
    return value if abs(value) < LARGEST else math.nan
