"""Classifying small images with the erosion paper's network."""
