"""Whether a row of a table resembles the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matdl.validation.distances import Matrix, in_blocks, squared_distances

KEPT_ROWS = 5000
QUANTILE, MARGIN, SMALLEST_LIMIT = 0.95, 1.25, 0.1
# How far beyond its training range an input may lie, as a share of that range.
OVERHANG = 0.5


@dataclass(frozen=True)
class RowDomain:
    """The distance to the nearest training row, with each input in units of its range.

    ``columns`` is (4, inputs): the lowest and highest values, the median, and whether any was
    missing. ``limit`` holds one number.
    """

    rows: Matrix
    columns: Matrix
    limit: Matrix

    @classmethod
    def fit(cls, x: Matrix, groups: NDArray[np.intp]) -> tuple[Self, Matrix]:
        """Also gives each row's distance from the other groups, which sets the limit."""
        gaps = np.isnan(x)
        known = np.where(gaps.all(axis=0), 0, x)
        columns = np.vstack([np.nanquantile(known, [0, 1, 0.5], axis=0), gaps.any(axis=0)])
        kept = np.sort(np.random.default_rng(0).permutation(len(x))[:KEPT_ROWS])
        unlimited = cls(x[kept], columns, np.ones(1))
        scaled = unlimited._scaled(x)
        apart = groups if np.ptp(groups[kept]) else np.arange(len(x))

        def from_other_groups(rows: NDArray[np.intp]) -> Matrix:
            squared = squared_distances(scaled[rows], unlimited._points)
            squared[apart[rows, None] == apart[kept]] = np.inf
            return np.sqrt(squared.min(axis=1))

        distances = in_blocks(from_other_groups, np.arange(len(x)), len(kept))
        limit = max(MARGIN * np.quantile(distances, QUANTILE), SMALLEST_LIMIT)
        return cls(x[kept], columns, np.array([limit])), distances / limit

    def distance(self, x: Matrix) -> Matrix:
        """1 is the limit of the domain."""

        def nearest(rows: Matrix) -> Matrix:
            return squared_distances(rows, self._points).min(axis=1)

        return np.sqrt(in_blocks(nearest, self._scaled(x), len(self.rows))) / self.limit[0]

    def far_out(self, x: Matrix) -> NDArray[np.bool_]:
        """For each cell. An input that never varied has a range of its own size."""
        return np.abs(self._scaled(x) - np.where(self._varies, 0.5, 0)) > np.where(
            self._varies, 0.5 + OVERHANG, 0.05
        )

    def unexpected_gaps(self, x: Matrix) -> NDArray[np.bool_]:
        return np.isnan(x) & (self.columns[3] == 0)

    @property
    def _varies(self) -> NDArray[np.bool_]:
        return self.columns[1] > self.columns[0]

    def _scaled(self, x: Matrix) -> Matrix:
        low, high, median, _ = self.columns
        size = np.where(self._varies, high - low, np.where(low == 0, 1, np.abs(low)))
        return (np.where(np.isnan(x), median, x) - low) / size

    @cached_property
    def _points(self) -> Matrix:
        return self._scaled(self.rows)
