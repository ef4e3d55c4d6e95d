import subprocess
import sys

import numpy as np
import pytest
import torch
from hard_patches import hard_patches, yardstick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, shared

from matdl import fractal
from matdl.errors import UserError
from matdl.fractal.cpu import TILE
from matdl.fractal.tables import minkowski_reach

EXACT = {"rtol": 1e-11, "atol": 1e-12}


def test_matches_the_authors_program(reference):
    patches, p, box, expected = reference
    assert_allclose(fractal.features(patches, p, box), expected, **EXACT)


def test_the_yardstick_is_unchanged():
    copy = ROOT / "scripts/baselines.py"
    assert copy.read_bytes() == shared("reference/baselines.py").read_bytes()


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("height", "width", "box"),
    [(50, 50, 41), (41, 41, 41), (3, 3, 3), (3, 300, 3), (71, 67, 67), (TILE + 7, TILE + 3, 7)],
)
def test_matches_the_yardstick_on_hard_patches(height, width, box, colour):
    patches = hard_patches(height, width, colour)
    assert_allclose(fractal.features(patches, 3, box), yardstick(patches, 3, box), **EXACT)


@settings(max_examples=40)
@given(
    half=st.integers(1, 7),
    extra=st.tuples(st.integers(0, 20), st.integers(0, 20)),
    p=st.sampled_from([1, 2, 3, 4, 7, 0.5, 1.5, 2.7]),
    colour=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_matches_the_yardstick_for_any_size_and_p(half, extra, p, colour, seed):
    box = 2 * half + 1
    patches = hard_patches(box + extra[0], box + extra[1], colour, seed)[4:]
    assert_allclose(fractal.features(patches, p, box), yardstick(patches, p, box), **EXACT)


def test_a_large_p_is_compared_in_exact_integers():
    table, starts = minkowski_reach(40, 41)
    last = table[starts[-1] :].reshape(43, 43)
    # In floats, 41 ** 40 + 1 equals 41 ** 40.
    assert (last[41, 0], last[41, 1], last[0, 0], last[42, 0]) == (1, 0, 42, 0)


def test_a_flat_patch_has_the_values_that_follow_from_the_definitions():
    (values,) = fractal.features(np.full((1, 9, 9), 5, np.uint8), largest_box=9)
    for clusters, percolating, largest, lacunarity, inverse_mass in values:
        assert_allclose([clusters, percolating, largest, lacunarity + 1], 1)
        assert_allclose(inverse_mass, [1 / 9, 1 / 25, 1 / 49, 1 / 81])


def test_tensors_views_threads_and_empty_batches():
    patches = hard_patches(14, 17, colour=True)
    expected = fractal.features(patches, largest_box=9, threads=1)
    assert_array_equal(fractal.features(patches, largest_box=9, threads=3), expected)
    turned = torch.from_numpy(patches).transpose(1, 2)
    torch.testing.assert_close(fractal.features(turned, largest_box=9), torch.from_numpy(expected))
    assert fractal.features(patches[:0], largest_box=9).shape == (0, 3, 5, 4)


@pytest.mark.parametrize(
    ("patches", "options", "words"),
    [
        (np.zeros((1, 50, 50)), {}, "uint8"),
        (np.zeros((50, 50), np.uint8), {}, "shape"),
        (np.zeros((1, 50, 50, 4), np.uint8), {}, "shape"),
        (np.zeros((1, 40, 50), np.uint8), {}, "does not fit"),
        (np.zeros((1, 50, 50), np.uint8), {"largest_box": 8}, "odd"),
        (np.zeros((1, 50, 50), np.uint8), {"p": 0}, "p must"),
    ],
)
def test_bad_input_is_named(patches, options, words):
    with pytest.raises(UserError, match=words):
        fractal.features(patches, **options)


def test_the_image_fills_column_by_column_and_is_scaled_by_training_limits():
    training = np.arange(300.0).reshape(1, 3, 5, 20)
    limits = fractal.curve_limits(training)
    (image,) = fractal.feature_image(training, *limits)
    # Each curve of 20 values fills two columns of 10.
    assert_allclose(image, np.tile(np.arange(20).reshape(2, 10).T / 19, (3, 1, 5)))
    assert (fractal.feature_image(training + 100, *limits) == 1).all()
    as_tensors = fractal.feature_image(*map(torch.tensor, (training, *limits)))
    assert_allclose(as_tensors[0], image)


def test_the_study_of_p_follows_the_papers_equations():
    patches = hard_patches(22, 22, colour=True)[6:]
    study = fractal.study_p(patches, [1, 3], largest_box=11)
    for p in (1, 3):
        values = yardstick(patches, p, 11)[:, 1]
        assert study.loc[p, "standard_deviation"] == pytest.approx(
            np.mean([v.std() for v in values])
        )
        low, high = values.min((0, 2))[:, None], values.max((0, 2))[:, None]
        energies = []
        for own in (values - low) / (high - low):
            image = np.minimum(own.T * 8, 7).astype(int)
            for one, other in (
                (image[:, :-1], image[:, 1:]),
                (image[:-1], image[1:]),
                (image[:-1, :-1], image[1:, 1:]),
                (image[:-1, 1:], image[1:, :-1]),
            ):
                energies.append(np.square(np.bincount((8 * one + other).ravel()) / one.size).sum())
        assert study.loc[p, "energy"] == pytest.approx(np.mean(energies))


def test_imports_are_lazy_and_compiled_code_is_reused():
    fractal.features(np.zeros((1, 3, 3), np.uint8), largest_box=3)
    program = """
import sys, matdl, numpy as np
assert not {"torch", "numba"} & set(sys.modules)
matdl.fractal.features(np.zeros((1, 3, 3), np.uint8), largest_box=3)
assert "torch" not in sys.modules
stats = sys.modules["matdl.fractal.cpu"]._tile_sums.stats
assert stats.cache_hits and not stats.cache_misses
"""
    subprocess.run([sys.executable, "-c", program], check=True)
