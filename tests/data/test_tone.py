import numpy as np
from numpy.testing import assert_allclose
from support import texture

from matdl.data.tone import to_canvas


def test_brightness_contrast_and_depth_do_not_change_a_standardised_canvas():
    pixels = texture(2, 0)
    expected = to_canvas(pixels, "standardise", 1)
    for other in (
        pixels.astype(np.uint16) * 7 + 900,
        pixels / 1e5,
        pixels.astype(np.int64),
        np.dstack([pixels] * 3),
    ):
        assert_allclose(to_canvas(other, "standardise", 1), expected, atol=0.01)


def test_a_blank_image_gives_a_finite_canvas():
    assert not to_canvas(np.zeros((9, 9), np.uint8), "standardise", 3).any()
