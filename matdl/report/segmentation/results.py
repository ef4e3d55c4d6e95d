"""What a segmentation run hands to its report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matdl.data.labelled_images import LabelledImages, Labels
from matdl.data.measurements import Measurements
from matdl.io.images import Pixels

MODEL_NAMES = {"network": "Network", "forest": "Random forest", "otsu": "Otsu's threshold"}


@dataclass(frozen=True)
class HeldOut:
    id: str
    pixels: Pixels
    true: Labels
    predicted: Labels
    doubt: NDArray[np.uint8]
    mean_iou: float


@dataclass(frozen=True)
class Evaluation:
    """Out-of-fold results, a row for each held-out image or block."""

    predictions: pd.DataFrame
    metrics: dict[str, Any]
    images: list[HeldOut]
    predicted: Measurements
    # None if the masks are only scribbles.
    true: Measurements | None


@dataclass(frozen=True)
class SegmentationResults:
    data: LabelledImages
    config: dict[str, Any]
    facts: dict[str, Any]
    notes: list[str]
    evaluation: Evaluation | None
    # By fit: under "network", (steps, 2) of loss and accuracy.
    histories: dict[str, dict[str, NDArray[np.float32]]]
