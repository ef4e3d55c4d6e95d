"""The job of classifying micrographs."""
