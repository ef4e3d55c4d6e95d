"""Scores of predicted masks. A score that is not defined is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]


def pixel_confusion(true: NDArray[np.uint8], predicted: NDArray[np.uint8], classes: int) -> Counts:
    """Counts with a row for each true class. True values beyond the classes are left out."""
    return np.array(
        [np.bincount(predicted[true == own], minlength=classes) for own in range(classes)]
    )


def overlap_scores(confusion: Counts, names: Sequence[str]) -> dict[str, Any]:
    shared, both = confusion.diagonal(), confusion.sum(axis=0) + confusion.sum(axis=1)
    per_class = {
        name: {
            "iou": float(shared[n] / (both[n] - shared[n])) if both[n] else None,
            "dice": float(2 * shared[n] / both[n]) if both[n] else None,
            "share": float(confusion[n].sum() / max(1, confusion.sum())),
        }
        for n, name in enumerate(names)
    }
    ious = [own["iou"] for own in per_class.values() if own["iou"] is not None]
    return {
        "mean_iou": float(np.mean(ious)) if ious else None,
        "accuracy": float(shared.sum() / max(1, confusion.sum())),
        "per_class": per_class,
    }


def porosities(confusions: Counts, pore: list[int], material: list[int]) -> NDArray[np.float64]:
    """(2, images) of true and predicted porosity on the labelled pixels, NaN without a layer."""
    areas = np.stack([confusions.sum(axis=2), confusions.sum(axis=1)])
    with np.errstate(invalid="ignore"):
        return areas[..., pore].sum(axis=2) / areas[..., pore + material].sum(axis=2)


def porosity_scores(
    confusions: Counts, pore: list[int], material: list[int]
) -> dict[str, Any] | None:
    """From (images, classes, classes). The relative error skips images without pores."""
    if not pore or not material:
        return None
    true, predicted = porosities(confusions, pore, material)
    if not (porous := true > 0).any():
        return None
    errors = np.nan_to_num(predicted) - true
    inside = confusions.sum(axis=0)[pore + material]
    right = inside[: len(pore), pore].sum() + inside[len(pore) :, material].sum()
    return {
        "mean_relative_error": float(np.abs(errors[porous] / true[porous]).mean()),
        "mean_absolute_error": float(np.nanmean(np.abs(errors))),
        "bias": float(np.nanmean(errors)),
        "accuracy_in_true_layer": float(right / inside.sum()),
    }
