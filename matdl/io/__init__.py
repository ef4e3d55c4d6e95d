"""Files to arrays and back."""

from matdl.io.images import Image, read_image

__all__ = ["Image", "read_image"]
