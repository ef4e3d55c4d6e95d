"""Where a table's header, units and data lie among titles, preambles and summaries."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_low

from matdl.io.grids import Row, Rows
from matdl.io.numbers import UNIT, Kind, kind_of

_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|{UNIT}|-|units?:?")
_SUMMARY = re.compile(
    r"(?:grand |% ?)?(?:totals?|sum|summe|mean|average|avg|mittelwert|median|min(?:imum)?"
    r"|max(?:imum)?|std?\.? ?(?:dev\.?)?|sd|standard deviation|cov|count)\.?:?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Row numbers in the file. ``upper`` is the row above the header, which may name columns."""

    header: int
    upper: int | None
    units: int | None
    # How many cells read as numbers, and how many columns there are: the best reading has most.
    merit: tuple[int, int]
    # Whether no row has more cells than the header.
    fits: bool


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def find_layout(head: Rows) -> Layout | None:
    """From a table's first few hundred rows."""
    # Joined files repeat their header.
    first = {tuple(row): n for n, row in reversed(head.items())}
    rows = {n: row for n, row in head.items() if any(row) and first[tuple(row)] == n}
    if len(rows) < 2:
        return None
    numbers = list(rows)
    tail = [rows[n] for n in numbers[-max(1, min(40, len(rows) // 2)) :]]
    usual = median_low(map(_filled, tail))
    counts = Counter(
        c for row in tail for c, cell in enumerate(row) if kind_of(cell) is Kind.NUMBER
    )
    stated = Counter(
        c for row in tail for c, cell in enumerate(row) if kind_of(cell) is not Kind.NOTHING
    )
    numeric = [c for c, count in counts.items() if 2 * count >= stated[c]]

    def is_data(row: Row) -> bool:
        kinds = Counter(kind_of(row[c]) for c in numeric if c < len(row))
        return kinds[Kind.NUMBER] >= max(1, kinds[Kind.WORD])

    def is_wide(row: Row) -> bool:
        return _filled(row) >= max(min(2, usual), 0.7 * usual)

    wide = [n for n in numbers if is_wide(rows[n])]
    # The header is the last row of words before the data, which end the table's top for good.
    start = next(
        (
            i
            for i in range(1, len(wide))
            if not is_data(rows[wide[i - 1]]) and all(is_data(rows[n]) for n in wide[i : i + 3])
            if any(cell and kind_of(cell) is not Kind.NUMBER for cell in rows[wide[i - 1]])
            and not any(map(is_data, _run(rows, wide[:i], usual)))
        ),
        None,
    )
    if start is None:
        # No column is numeric, or most are named by numbers, as a spectrum's are.
        fullest = max(_filled(rows[n]) for n in wide)
        header = next(n for n in wide if _filled(rows[n]) >= fullest - 1)
        if header == numbers[-1] or not _names_columns(rows[header], tail):
            return None
    else:
        header = wide[start - 1]
        if start > 1 and _gives_units(rows[header], rows[wide[start - 2]]):
            header = wide[start - 2]
    place = numbers.index(header)
    below = numbers[place + 1]
    upper = numbers[place - 1] if place and numbers[place - 1] == header - 1 else None
    units = below if _gives_units(rows[below], rows[header]) and below != numbers[-1] else None
    fits = not any(any(rows[n][len(rows[header]) :]) for n in numbers[place:])
    return Layout(header, upper, units, (counts.total(), usual), fits)


def _run(rows: Rows, above: list[int], usual: int) -> list[Row]:
    """The rows above a supposed header, if they are so many and so full as to be the table."""
    full = [rows[n] for n in above[:-1] if _filled(rows[n]) >= usual]
    return full if len(full) > 1 and usual > 3 else []


def _names_columns(row: Row, tail: list[Row]) -> bool:
    """Whether the row has a word that is not one of its column's values."""
    return any(
        kind_of(cell) is Kind.WORD
        and not any(own[c : c + 1] == [cell] for own in tail if own is not row)
        for c, cell in enumerate(row)
    )


def _gives_units(row: Row, above: Row) -> bool:
    cells = [cell for cell in row if cell]
    if len(cells) > _filled(above) or any(
        kind_of(cell) is Kind.NUMBER and cell != "1" for cell in cells
    ):
        return False
    units = [cell for cell in cells if _UNIT_CELL.fullmatch(cell)]
    return 2 * len(units) > len(cells) and set(units) != {"1"}


def footer(body: Rows) -> list[int]:
    """The last rows, as far as they are summaries such as a mean, or lone remarks."""
    found = []
    for number in reversed(body):
        filled = [cell for cell in body[number] if cell]
        remark = len(filled) == 1 and len(body[number]) > 1 and " " in filled[0]
        if not (remark or _SUMMARY.fullmatch(filled[0])):
            break
        found.append(number)
    # A label that also stands among the data, such as a grade of "average", is data.
    labels = {n: next(c for c in enumerate(body[n]) if c[1]) for n in found}
    uses = Counter((c, row[c]) for c in {c for c, _ in labels.values()} for row in body.values())
    return [n for n in found if uses[labels[n]] == 1] if len(found) < len(body) else []
