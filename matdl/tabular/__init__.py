"""Estimators for tables, and how they are tuned and combined."""
