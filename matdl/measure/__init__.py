"""Measuring pores and layers on masks. It follows no standard."""

from matdl.measure.fields import field, specimens
from matdl.measure.shapes import objects

__all__ = ["field", "objects", "specimens"]
