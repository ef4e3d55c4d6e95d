"""Saved models of tables. They predict in NumPy alone."""
