"""Scores of class predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]
Z_95 = 1.959964


def confusion(true: Labels, predicted: Labels, classes: int) -> NDArray[np.intp]:
    """Counts with a row for each true class."""
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(true: Labels, predicted: Labels, classes: Sequence[str]) -> dict[str, Any]:
    """Overall and per-class scores. A ratio with nothing to divide by is None.

    A class's accuracy is the paper's Eq. 5: that class against all others.
    """
    matrix = confusion(true, predicted, len(classes))
    total = len(true)
    per_class = {}
    for i, name in enumerate(classes):
        hits, actual, claimed = int(matrix[i, i]), int(matrix[i].sum()), int(matrix[:, i].sum())
        per_class[name] = {
            "count": actual,
            "accuracy": (total - actual - claimed + 2 * hits) / total,
            "precision": hits / claimed if claimed else None,
            "recall": hits / actual if actual else None,
        }
    recalls = [scores["recall"] for scores in per_class.values() if scores["recall"] is not None]
    return {
        "correct": int(matrix.trace()),
        "total": total,
        "accuracy": int(matrix.trace()) / total,
        "balanced_accuracy": float(np.mean(recalls)),
        "per_class": per_class,
        "confusion": matrix.tolist(),
    }


def probability_scores(true: Labels, probabilities: NDArray[np.floating]) -> dict[str, float]:
    wanted = np.eye(probabilities.shape[1])[true]
    return {
        "log_loss": float(-np.log(probabilities[wanted == 1].clip(1e-15)).mean()),
        "brier": float(np.square(probabilities - wanted).sum(axis=1).mean()),
    }


def spread_over_groups(right: NDArray[np.bool_], groups: Sequence[str]) -> dict[str, Any]:
    """Each group's accuracy, and a 95% Wilson interval for the pooled accuracy.

    The interval counts groups, not samples, as the observations: a specimen's micrographs tend to
    be right or wrong together. Groups of unequal size count for less (Kish's effective number).
    """
    names, group_of, sizes = np.unique(
        np.array(groups, dtype=object), return_inverse=True, return_counts=True
    )
    accuracies = np.bincount(group_of, right) / sizes
    n, share = sizes.sum() ** 2 / np.square(sizes).sum(), right.mean()
    centre = (n * share + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * np.sqrt(n * share * (1 - share) + Z_95**2 / 4) / (n + Z_95**2)
    return {
        "interval_95": [max(0.0, float(centre - half)), min(1.0, float(centre + half))],
        "by_group": dict(zip(names.tolist(), accuracies.tolist(), strict=True)),
    }
