"""Prediction intervals, calibrated on errors for groups that the model had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matdl.validation.distances import Matrix

LEVEL = 0.9
# This share of the width is the same for every row, since its trends are estimated from few.
CONSTANT_SHARE = 0.4


@dataclass(frozen=True)
class Intervals:
    """Cross-conformal, with a half-width that follows the estimate and the distance from the data.

    ``weights`` belong to 1, the distance, and the estimate's way from each end of ``span``.
    """

    span: Matrix
    weights: Matrix

    @classmethod
    def fit(
        cls, true: Matrix, estimates: Matrix, distances: Matrix, groups: NDArray[np.intp]
    ) -> Self:
        from scipy.optimize import nnls

        errors = np.abs(true - estimates)
        span = np.array([true.min(), true.max()])
        terms = _terms(span, estimates, distances)
        # A few wild errors should not set the trends.
        usual = np.minimum(errors, np.quantile(errors, 0.97))
        weights = (1 - CONSTANT_SHARE) * nnls(terms, usual)[0]
        weights[0] += CONSTANT_SHARE * usual.mean() + 1e-12 * (np.ptp(true) or 1)
        # With few groups, the next one is more likely to be worse than all of them.
        level = min(1, LEVEL * (1 + 0.5 / len(true) + 0.5 / len(np.unique(groups))))
        return cls(span, weights * np.quantile(errors / (terms @ weights), level, method="higher"))

    def half_width(self, estimates: Matrix, distances: Matrix) -> Matrix:
        return _terms(self.span, estimates, distances) @ self.weights


def _terms(span: Matrix, estimates: Matrix, distances: Matrix) -> Matrix:
    rising, falling = (estimates - span[0]).clip(0), (span[1] - estimates).clip(0)
    return np.c_[np.ones_like(estimates), distances, rising, falling]
