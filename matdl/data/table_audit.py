"""Columns that should not be inputs: row numbers, names, dates and leaks of the target."""

from textwrap import shorten

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matdl.data.table_groups import MANY_LABELS, named_like_code
from matdl.io.columns import column_key
from matdl.io.numbers import Kind
from matdl.io.sheet import Sheet

COUNTER_NAMES = {"", "n", "index", "idx", "row", "unnamed_0", "column_1", "order", "test", "entry"}
DATE_WORDS = {"date", "datum", "timestamp"}
NEARLY_ALL, STRAY = 0.97, 10


def why_not_an_input(sheet: Sheet, name: str) -> str | None:
    column, labels = sheet.column(name), [label for label in sheet.labels(name) if label]
    if not labels or (column.is_numeric and np.isnan(column.numbers).all()):
        return "is empty"
    if column.kinds[Kind.DATE] > len(labels) / 2 or DATE_WORDS & set(column_key(name).split("_")):
        return "holds dates or times"
    if column.is_numeric:
        return _why_not_a_quantity(name, column.numbers[~np.isnan(column.numbers)])
    if len(set(labels)) > max(len(labels) / 2, min(8, len(labels) - 1)):
        return f"is text, such as {shorten(next(iter(column.other)), 30)}, that hardly repeats"
    if named_like_code(name) and len(set(labels)) >= MANY_LABELS:
        return "looks like a code"
    return None


def stray_values(numbers: pd.DataFrame, ids: NDArray[np.intp]) -> list[str]:
    """Extremes that lie many times the others' range beyond them, as a slipped decimal does."""
    found = []
    for name, column in numbers.items():
        levels = np.unique(column.dropna())
        for extreme, others in ((levels[-1:], levels[:-1]), (levels[:1], levels[1:])):
            rows = np.flatnonzero(np.isin(column, extreme))
            if (
                len(others) >= 4
                and len(rows) == 1
                and np.abs(others - extreme).min() > STRAY * np.ptp(others)
            ):
                found.append(f"{extreme[0]:g} in {name} (id {ids[rows[0]]})")
    return found


def _why_not_a_quantity(name: str, values: NDArray[np.float64]) -> str | None:
    if (values % 1).any():
        return None
    if len(values) >= 8 and len(np.unique(values)) == len(values):
        counts_up = np.mean(np.abs(np.diff(values)) == 1) >= 0.7
        shuffled = np.ptp(values) < len(values) and values.min() in (0, 1)
        # A sweep of time or temperature in steps of 1 states its unit.
        has_unit = "(" in name or "[" in name
        named = column_key(name) in COUNTER_NAMES or named_like_code(name)
        if named or ((counts_up or shuffled) and not has_unit):
            return "looks like a row number"
    return "looks like a code, not a quantity" if named_like_code(name) else None


def suspected_leaks(inputs: pd.DataFrame, y: NDArray[np.generic], classes: int) -> dict[str, str]:
    """Inputs that give the target away on their own, each with the evidence."""
    found = {}
    target = pd.Series(y, inputs.index)
    for name, values in inputs.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        known = values.notna() if numeric else values != ""
        if classes and (match := _best_match(known, target)) >= NEARLY_ALL:
            found[str(name)] = f"whether it is filled in tells one class in {match:.0%} of rows"
        elif known.sum() < 10 or values[known].nunique() < 2 or target[known].nunique() < 2:
            continue
        elif numeric and not classes:
            if abs(rho := values[known].rank().corr(target[known].rank())) >= 0.98:
                found[str(name)] = f"its rank correlation with the target is {rho:.3f}"
        elif (share := _explained(values[known], target[known], numeric, classes)) >= 0.9 + 0.05 * (
            not classes
        ):
            found[str(name)] = f"alone it removes {share:.0%} of the naive error"
    return found


def _best_match(known: pd.Series, target: pd.Series) -> float:
    if known.all():
        return 0
    rates = [(known[target == c].mean(), known[target != c].mean()) for c in target.unique()]
    return float(max(0.5 + abs(inside - outside) / 2 for inside, outside in rates))


def _explained(values: pd.Series, target: pd.Series, numeric: bool, classes: int) -> float:
    """How much of the naive error goes if each row is predicted by rows with a like value."""
    if numeric:
        ordered = target.to_numpy()[np.lexsort((np.sin(np.arange(len(values))), values))]
        error = np.mean(ordered[1:] != ordered[:-1])
        return float(1 - error / (1 - np.square(target.value_counts(normalize=True)).sum()))
    shared = values.duplicated(keep=False)
    values, target = values[shared], target[shared]
    if len(values) < len(shared) / 2 or target.nunique() < 2:
        return 0
    if classes:
        wrong = len(values) - pd.crosstab(values, target).max(axis=1).sum()
        return float(1 - wrong / (len(values) - target.value_counts().max()))
    return float(1 - target.groupby(values).var().mean() / target.var())
