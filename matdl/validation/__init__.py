"""Splits, metrics, intervals and domain checks."""
