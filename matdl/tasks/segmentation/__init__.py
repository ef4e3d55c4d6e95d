"""Segmenting micrographs."""
