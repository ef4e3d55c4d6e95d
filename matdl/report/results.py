"""What a classification run hands to its report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matdl.data.micrographs import Micrographs
from matdl.data.regions import Region
from matdl.predictors.micrographs import Description

MODEL_NAMES = {
    "o": "O-ResNet",
    "f": "F-ResNet",
    "fusion": "Fusion",
    "brightness": "Brightness and contrast only",
    "majority": "Commonest training class",
}


@dataclass(frozen=True)
class Evaluation:
    """Out-of-fold results, a row for each held-out micrograph."""

    predictions: pd.DataFrame
    metrics: dict[str, Any]
    probabilities: NDArray[np.floating]
    # A row's held-out regions, each with the class of every patch in its grid.
    maps: list[list[tuple[Region, NDArray[np.uint8]]]]


@dataclass(frozen=True)
class PaperSplit:
    predictions: pd.DataFrame
    metrics: dict[str, Any]


@dataclass(frozen=True)
class ClassSample:
    """Fractal features of patches of one class; the most typical one's number and (C, H, W)."""

    features: NDArray[np.float32]
    typical: int
    patch: NDArray[np.float32]


@dataclass(frozen=True)
class ClassificationResults:
    data: Micrographs
    description: Description
    config: dict[str, Any]
    facts: dict[str, Any]
    evaluation: Evaluation | None
    paper: PaperSplit | None
    # By fit and branch: (steps, 2) of loss and accuracy.
    histories: dict[str, dict[str, NDArray[np.float32]]]
    samples: list[ClassSample]
