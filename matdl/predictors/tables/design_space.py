"""The settings that a suggestion may choose from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from matdl.errors import UserError, suggest
from matdl.io.columns import require_column
from matdl.predictors.tables.encoding import Encoding
from matdl.validation.distances import Matrix
from matdl.validation.row_domain import RowDomain

# A sum of inputs is a tie if it scatters less than this share of its terms' scatter.
TIED = 0.1


class DesignSpace:
    """A point has a number for each of the encoding's columns: a value, or a category's place.

    Values have no more decimals than the training rows'. An input with two values in the training
    rows keeps to them, and one that a point's training row left blank stays NaN, unless it is given
    bounds.
    """

    def __init__(
        self,
        encoding: Encoding,
        domain: RowDomain,
        bounds: Mapping[str, Sequence[Any]],
        fixed: Mapping[str, Any],
    ) -> None:
        self.encoding, numeric = encoding, len(encoding.numeric)
        self.is_category = np.arange(len(encoding.columns)) >= numeric
        values = domain.rows[:, :numeric]
        values = np.where(np.isnan(values), domain.columns[2, :numeric], values)
        places = [
            domain.rows[:, encoding.span(name)].argmax(axis=1) for name in encoding.categories
        ]
        self.rows = np.column_stack([values, *places])
        self.low, self.high = self.rows.min(axis=0), self.rows.max(axis=0)
        self.steps = np.array([_resolution(column) for column in self.rows.T])
        self.levels = {
            index: levels
            for index, column in enumerate(self.rows.T)
            if len(levels := np.unique(column)) <= 2 or self.is_category[index]
        }
        if both := {self._index(n, "bounds") for n in bounds} & {
            self._index(n, "fixed") for n in fixed
        }:
            raise UserError(f"{encoding.columns[both.pop()]} is both bounded and fixed; drop one.")
        for name, allowed in bounds.items():
            self._bound(self._index(name, "bounds"), allowed)
        for name, value in fixed.items():
            self._bound(self._index(name, "fixed"), [value, value])
        unnamed = [~domain.rows[:, encoding.span(name)].any(axis=1) for name in encoding.categories]
        self.gaps = np.column_stack([np.isnan(domain.rows[:, :numeric]), *unnamed])
        self.ties, self.totals = _ties(np.where(self.gaps[:, :numeric].any(axis=0), 0, values))
        self.gaps[:, [self._index(name, "bounds") for name in (*bounds, *fixed)]] = False

    def _index(self, name: str, setting: str) -> int:
        columns = self.encoding.columns
        return columns.index(require_column("The model", columns, str(name), setting))

    def _bound(self, index: int, allowed: Sequence[Any]) -> None:
        name = self.encoding.columns[index]
        if self.is_category[index]:
            labels = [str(label) for label in np.atleast_1d(allowed)]
            places = self.encoding.codes(pd.DataFrame({name: labels}), name)
            if not labels or places.min() < 0:
                typed = labels[places.argmin()] if labels else ""
                known = suggest(typed, self.encoding.categories[name])
                raise UserError(f"{name} has no category {typed}; {known}")
            self.levels[index] = np.unique(places)
            return
        ends = pd.to_numeric(pd.Series(allowed), errors="coerce").to_numpy(float)
        if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] > ends[1]:
            raise UserError(
                f"{name} is given {allowed}; fix it at a number, or bound it by "
                " [low,high], the lower first."
            )
        self.low[index], self.high[index] = ends
        self.levels.pop(index, None)

    def starts(self, rng: np.random.Generator, count: int) -> Matrix:
        """Training rows, ever more of whose inputs are drawn afresh."""
        sources = rng.integers(len(self.rows), size=count)
        rows = self.rows[sources]
        drawn = rng.uniform(self.low, self.high, rows.shape)
        for index, levels in self.levels.items():
            drawn[:, index] = rng.choice(levels, count)
        share = np.linspace(-0.3, 1, count)[:, None]
        return np.where(
            self.gaps[sources], np.nan, np.where(rng.random(rows.shape) < share, drawn, rows)
        )

    def repaired(self, points: Matrix, tied: bool) -> Matrix:
        """The nearest allowed points. Ties, such as a composition's total, are kept if possible."""
        gaps = np.isnan(points)
        points = np.nan_to_num(points).clip(self.low, np.where(self.is_category, np.inf, self.high))
        numeric = len(self.encoding.numeric)
        if tied and len(self.totals):
            room = (self.high - self.low)[:numeric]
            correction = np.linalg.pinv(self.ties * room).T * room
            for _ in range(12):
                values = points[:, :numeric]
                values -= (values @ self.ties.T - self.totals) @ correction
                values.clip(self.low[:numeric], self.high[:numeric], out=values)
        rounded = (points / self.steps).round() * self.steps
        points = np.where(self.is_category, points, rounded.clip(self.low, self.high))
        for index, levels in self.levels.items():
            points[:, index] = levels[np.abs(points[:, index, None] - levels).argmin(axis=1)]
        return np.where(gaps, np.nan, points)

    def tie_faults(self, points: Matrix) -> Matrix:
        """0 for points that keep the ties about as well as the training rows, given rounding."""
        numeric = len(self.encoding.numeric)
        usual = np.abs(self.rows[:, :numeric] @ self.ties.T - self.totals).max(axis=0)
        slack = usual + np.abs(self.ties) @ self.steps[:numeric] / 4 + 1e-3
        return (
            (np.abs(np.nan_to_num(points[:, :numeric]) @ self.ties.T - self.totals) - slack)
            .clip(0)
            .sum(axis=1)
        )

    def distances(self, points: Matrix, other: Matrix) -> Matrix:
        gaps = np.nan_to_num(points - other) / np.where(
            self.high > self.low, self.high - self.low, 1
        )
        return np.linalg.norm(np.where(self.is_category, gaps != 0, gaps), axis=1)

    def frame(self, points: Matrix) -> pd.DataFrame:
        columns = dict(zip(self.encoding.columns, points.T, strict=True))
        for name, labels in self.encoding.categories.items():
            columns[name] = np.array([*labels, ""], object)[
                np.nan_to_num(columns[name], nan=-1).astype(int)
            ]
        return pd.DataFrame(columns)


def _resolution(values: Matrix) -> float:
    """The values' last decimal place, but no finer than about a thousandth of their range."""
    finest = 10 ** np.floor(np.log10(np.ptp(values) or np.abs(values).max() or 1) - 3)
    steps = [10.0**-decimals for decimals in range(16) if 10.0**-decimals > finest]
    whole = (step for step in steps if np.allclose(values / step, (values / step).round(), 0, 1e-6))
    return float(next(whole, finest))


def _ties(values: Matrix) -> tuple[Matrix, Matrix]:
    """(ties, inputs) of weights, and the sum that each gives in every training row."""
    spread = values.std(axis=0)
    varying = np.ptp(values, axis=0) > 0
    ties = np.zeros((0, values.shape[1]))
    # With few distinct rows, some sums are constant by chance.
    if varying.sum() > 1 and len(np.unique(values, axis=0)) > 2 * varying.sum():
        variances, axes = np.linalg.eigh(np.corrcoef(values[:, varying].T))
        flat = axes[:, variances < TIED**2].T
        ties = np.zeros((len(flat), values.shape[1]))
        ties[:, varying] = flat / spread[varying]
    return ties, ties @ values.mean(axis=0)
