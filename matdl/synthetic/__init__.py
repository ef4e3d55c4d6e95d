"""Seeded stand-in data sets with a known answer."""
