"""A radial-basis-function network."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge

from matdl.predictors.tables.forms import KERNELS, Chain, KernelExpansion
from matdl.tabular.base import FormRegressor, rescaling
from matdl.validation.distances import squared_distances


class RBFNetworkRegressor(FormRegressor):
    """Ridge regression with the penalty ``alpha`` on Gaussian bumps at k-means centres.

    ``width`` is the bumps' deviation, as a multiple of the rows' spread about their mean.
    """

    def __init__(
        self, centres: int = 60, width: float = 1.0, alpha: float = 0.01, random_state: Any = 0
    ) -> None:
        self.centres, self.width, self.alpha = centres, width, alpha
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, values = self._training_data(X, y)
        scales = np.full(x.shape[1], self.width * np.sqrt(x.var(axis=0).sum()) or 1.0)
        count = min(self.centres, len(np.unique(x, axis=0)))
        centres = KMeans(count, random_state=self.random_state).fit(x / scales).cluster_centers_
        bumps = KERNELS["gaussian"](squared_distances(x / scales, centres))
        ridge = Ridge(self.alpha).fit(bumps, values)
        weights = np.atleast_2d(ridge.coef_).T
        offset = rescaling(np.ones(weights.shape[1]), ridge.intercept_)
        self.form_ = Chain([KernelExpansion("gaussian", scales, centres, weights), offset])
        return self
