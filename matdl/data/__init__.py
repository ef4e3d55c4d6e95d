"""Samples, groups and patches, without torch."""
