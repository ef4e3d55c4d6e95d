"""Deep learning for a materials lab's small data, with scores that hold on the next specimen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matdl import fractal, io, measure
    from matdl.errors import UserError
    from matdl.predictors.loading import load
    from matdl.tabular.bayesian_mlp import BayesianMLPRegressor
    from matdl.tabular.estimators import TableClassifier, TableRegressor
    from matdl.tabular.mlp import MLPClassifier, MLPRegressor

__all__ = [
    "BayesianMLPRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "TableClassifier",
    "TableRegressor",
    "UserError",
    "fractal",
    "io",
    "load",
    "measure",
]

_HOMES = {
    "BayesianMLPRegressor": "matdl.tabular.bayesian_mlp",
    "MLPClassifier": "matdl.tabular.mlp",
    "MLPRegressor": "matdl.tabular.mlp",
    "TableClassifier": "matdl.tabular.estimators",
    "TableRegressor": "matdl.tabular.estimators",
    "UserError": "matdl.errors",
    "load": "matdl.predictors.loading",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that importing matdl loads neither torch nor Numba.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"matdl.{name}")
    raise AttributeError(f"module 'matdl' has no attribute {name!r}")
