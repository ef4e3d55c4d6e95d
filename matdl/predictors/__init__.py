"""Saved models. Nothing here imports Lightning."""
