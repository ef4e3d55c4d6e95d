"""Gliding-box fractal features: arrays in, arrays out, on the CPU or a CUDA GPU."""

from matdl.fractal.curves import (
    CURVES,
    DISTANCES,
    box_sides,
    curve_limits,
    feature_image,
    features,
)
from matdl.fractal.order import study_p

__all__ = [
    "CURVES",
    "DISTANCES",
    "box_sides",
    "curve_limits",
    "feature_image",
    "features",
    "study_p",
]
