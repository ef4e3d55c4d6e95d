"""Predicting a property from a table."""
