"""Whether an input resembles the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating]

# The share of the mean variance that is added to every direction.
SHRINKAGE = 0.05
CROSS_FITS = 5
QUANTILE = 0.95
# The network has seen the training items, so new ones of the same kind lie a little further out.
MARGIN = 1.25


@dataclass(frozen=True)
class DomainCheck:
    """The median Mahalanobis distance of an item's patches from the training patches.

    ``whitening`` is scaled so that a distance of 1 is the limit of the domain.
    """

    centre: Matrix
    whitening: Matrix

    @classmethod
    def fit(cls, items: list[Matrix]) -> Self:
        """``items`` holds each training item's (patches, features).

        The limit comes from items that the Gaussian was not fitted to.
        """
        fits = min(CROSS_FITS, len(items))
        distances = []
        for k in range(fits):
            others = cls._gaussian([item for i, item in enumerate(items) if i % fits != k])
            distances += [others.distance(item) for item in items[k::fits]]
        whole = cls._gaussian(items)
        limit = MARGIN * np.quantile(distances, QUANTILE) or 1.0
        return cls(whole.centre, (whole.whitening / limit).astype(np.float32))

    @classmethod
    def _gaussian(cls, items: list[Matrix]) -> Self:
        rows = np.concatenate(items, dtype=np.float64)
        centre = rows.mean(axis=0)
        variances, axes = np.linalg.eigh((rows - centre).T @ (rows - centre) / len(rows))
        floor = SHRINKAGE * variances.mean() + 1e-12
        return cls(
            centre.astype(np.float32), (axes / np.sqrt(variances + floor)).astype(np.float32)
        )

    def patch_distances(self, features: Matrix) -> Matrix:
        distances: Matrix = np.linalg.norm((features - self.centre) @ self.whitening, axis=1)
        return distances

    def distance(self, features: Matrix) -> float:
        return float(np.median(self.patch_distances(features)))
