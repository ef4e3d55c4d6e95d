"""Saved segmentation models, and what is measured on their masks."""
