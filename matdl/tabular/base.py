"""What matdl's estimators share: after ``fit``, ``form_`` is all that they predict with."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from matdl.predictors.tables.forms import Affine, Form
from matdl.validation.distances import Matrix


class FormEstimator(BaseEstimator):
    form_: Form

    def _checked(self, X: ArrayLike, y: Any = "no_validation", **options: Any) -> Any:
        gaps = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return validate_data(self, X, y, dtype=np.float64, ensure_all_finite=gaps, **options)

    def _outputs(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return self.form_(self._checked(X, reset=False))


class FormRegressor(RegressorMixin, FormEstimator):
    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Matrix]:
        several = self.__sklearn_tags__().target_tags.multi_output
        x, values = self._checked(X, y, y_numeric=True, multi_output=several, ensure_min_samples=2)
        return x, values.astype(float)

    def predict(self, X: ArrayLike) -> Matrix:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs


class FormClassifier(ClassifierMixin, FormEstimator):
    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, NDArray[np.intp]]:
        x, labels = self._checked(X, y, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        return x, numbers

    def predict_proba(self, X: ArrayLike) -> Matrix:
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self._outputs(X).argmax(axis=1)
        return self.classes_[likeliest]


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def spread_of(values: Matrix) -> Matrix:
    """Each column's standard deviation, or 1 where it is constant but for rounding."""
    spread = values.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(values).max(axis=0), spread, 1.0)


def rescaling(scale: ArrayLike, offset: ArrayLike) -> Affine:
    """``x * scale + offset``, column by column."""
    return Affine(np.diag(np.atleast_1d(scale).astype(float)), np.atleast_1d(offset).astype(float))
