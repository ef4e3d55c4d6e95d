"""The paper's study for choosing the Minkowski order p."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from matdl.fractal.curves import DISTANCES, curve_limits, feature_image, features

if TYPE_CHECKING:
    import pandas as pd

# The paper does not give its quantisation. 100 pixels cannot populate many more levels than 8.
GREY_LEVELS = 8


def study_p(
    patches: NDArray[np.uint8],
    candidates: Sequence[float] = (1, 2, 3, 4, 5, 6),
    largest_box: int = 41,
) -> "pd.DataFrame":
    """The paper's two criteria for each candidate p, as means over ``patches``; larger is better.

    ``standard_deviation`` is that of a patch's Minkowski features. ``energy`` is the sum of squares
    of the co-occurrence matrix of their image, at distance 1, averaged over four directions.
    ``study_p(patches).idxmax()`` gives each criterion's choice.
    """
    import pandas as pd
    from skimage.feature import graycomatrix, graycoprops

    minkowski = DISTANCES.index("minkowski")
    angles = np.deg2rad([0, 45, 90, 135])
    rows = []
    for p in candidates:
        values = features(patches, p, largest_box)
        images = feature_image(values, *curve_limits(values))[:, minkowski]
        levels = np.minimum(images * GREY_LEVELS, GREY_LEVELS - 1).astype(np.uint8)
        matrices = [graycomatrix(image, [1], angles, GREY_LEVELS, normed=True) for image in levels]
        energy = np.mean([graycoprops(matrix, "ASM") for matrix in matrices])
        rows.append((values[:, minkowski].std(axis=(1, 2)).mean(), energy))
    index = pd.Index(candidates, name="p")
    return pd.DataFrame(rows, index=index, columns=["standard_deviation", "energy"])
