"""Scores of predicted values. A score that is not defined is None."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matdl.validation.distances import Matrix

Scores = dict[str, Any]


def regression_scores(true: Matrix, predicted: Matrix, parameters: int | None = None) -> Scores:
    """With a count of ``parameters``, also the criteria that charge for them."""
    errors, n = np.abs(true - predicted), len(true)
    mse, nonzero = float(np.square(errors).mean()), true != 0
    r2 = 1 - mse / float(true.var()) if np.ptp(true) else None
    scores: Scores = {
        "r2": r2,
        "mse": mse,
        "rmse": mse**0.5,
        "mae": float(errors.mean()),
        "mape": percentage_error(true[nonzero], predicted[nonzero]) if nonzero.any() else None,
        "max_error": float(errors.max()),
    }
    if parameters is None:
        return scores
    free = n - parameters
    return scores | {
        "adjusted_r2": 1 - (1 - r2) * (n - 1) / free if r2 is not None and free > 0 else None,
        "press": n * mse,
        "bic": float(n * np.log(mse) + parameters * np.log(n)) if mse else None,
        "gcv": mse * (n / free) ** 2 if free > 0 else None,
        "parameters": parameters,
    }


def percentage_error(true: Matrix, predicted: Matrix) -> float:
    return float(100 * np.abs(predicted / true - 1).mean())


def interval_scores(true: Matrix, lower: Matrix, upper: Matrix) -> Scores:
    return {
        "coverage": float(((lower <= true) & (true <= upper)).mean()),
        "mean_width": float((upper - lower).mean()),
        "median_width": float(np.median(upper - lower)),
    }


def error_over_groups(errors: Matrix, groups: NDArray[np.intp]) -> Scores:
    """The quantiles of the groups' mean errors, and a 95% bootstrap interval of the pooled one."""
    group_of = np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(group_of, errors), np.bincount(group_of)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(1000))
    pooled = [sums[draw].sum() / sizes[draw].sum() for draw in draws]
    quantiles = np.quantile(sums / sizes, [0.1, 0.5, 0.9]).tolist()
    return {
        "interval_95": np.quantile(pooled, [0.025, 0.975]).tolist(),
        "group_quantiles": dict(zip(("10%", "50%", "90%"), quantiles, strict=True)),
    }


def repeatability(true: Matrix, settings: NDArray[np.intp], classes: bool) -> Scores | None:
    """How much rows of one setting differ: no model of the settings can do better on average."""
    replicated = np.bincount(settings)[settings] > 1
    values = pd.Series(true[replicated])
    sets = values.groupby(settings[replicated])
    if sets.ngroups < 3:
        return None
    scores: Scores = {"sets": sets.ngroups, "rows": len(values)}
    if classes:
        agreeing = sets.agg(lambda own: own.value_counts().max()).sum()
        return scores | {"error_rate": float(1 - agreeing / len(values))}
    deviations, sizes = values - sets.transform("mean"), sets.transform("size")
    return scores | {
        "sd": float(np.sqrt(np.square(deviations).sum() / (len(values) - sets.ngroups))),
        "mae": float((deviations.abs() * np.sqrt(sizes / (sizes - 1))).mean()),
    }
