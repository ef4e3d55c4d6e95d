"""Training rows, and Gaussian copies of them."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matdl.settings import Limits, Settings
from matdl.validation.distances import Matrix


@dataclass(frozen=True)
class Rows:
    """``x`` may hold NaN. ``y`` holds values, or numbers below ``classes`` if that is not 0."""

    x: Matrix
    y: Matrix
    groups: NDArray[np.intp]
    classes: int = 0

    def take(self, chosen: NDArray[np.intp]) -> Self:
        return replace(self, x=self.x[chosen], y=self.y[chosen], groups=self.groups[chosen])


@dataclass(frozen=True)
class Augmentation(Settings):
    """``ratio`` new rows for each real one, ``spread`` times as scattered as their group."""

    ratio: Annotated[float, Limits(ge=0, le=100)] = 0
    spread: Annotated[float, Limits(ge=0)] = 1
    keep_originals: bool = True

    def apply(self, rows: Rows, seed: int) -> Rows:
        """Draw from a Gaussian with each group's mean and covariance, within each class.

        The covariance keeps what goes together, such as porosity and toughness, together. A new
        row takes its group, categories and gaps from a real one.
        """
        rng = np.random.default_rng(seed)
        count = round(self.ratio * len(rows.y))
        if not count:
            return rows
        sources = np.resize(rng.permutation(len(rows.y)), count)
        real = np.c_[rows.x, rows.y]
        drawn = real[sources]
        varies = ~(np.isin(real, (0, 1)) | np.isnan(real)).all(axis=0)
        varies[-1] = not rows.classes
        sets = pd.Series(rows.groups * rows.classes + rows.y if rows.classes else rows.groups)
        members = sets.groupby(sets).indices
        for key, new in sets[sources].groupby(sets[sources].to_numpy()).indices.items():
            own = np.ma.masked_invalid(real[members[key]][:, varies])
            deviations = (own - own.mean(axis=0)).filled(0) / np.sqrt(max(1, len(own) - 1))
            root = np.linalg.qr(deviations, mode="r")
            noise = self.spread * rng.normal(size=(len(new), len(root))) @ root
            drawn[np.ix_(new, varies)] = own.mean(axis=0).filled(np.nan) + noise
        drawn[np.isnan(real[sources])] = np.nan
        groups = rows.groups[sources]
        if self.keep_originals:
            drawn, groups = np.r_[real, drawn], np.r_[rows.groups, groups]
        return Rows(drawn[:, :-1], drawn[:, -1].astype(rows.y.dtype), groups, rows.classes)
