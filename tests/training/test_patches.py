import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from support import texture

from matdl.data.regions import Region, grid_corners
from matdl.data.tone import to_canvas
from matdl.networks.augment import FILTER_MARGIN, Appearance, Geometry, rephotograph, warp
from matdl.training.branch import Schedule
from matdl.training.patches import CanvasStore, PatchCutter

STILL = Geometry(0, 0, 0, 0, False)
CPU = torch.device("cpu")


def region(micrograph, top, left, height, width):
    return Region(micrograph, top, left, height, width, 0, "", "block")


def seeded():
    return torch.Generator().manual_seed(0)


def test_the_papers_micrograph_gives_234_patches():
    assert len(grid_corners(478, 645, 50, 35)) == 234


@pytest.mark.parametrize("appearance", [None, Appearance(0.6, 1, 0.8, 0.8, 1.5, 0.4)])
def test_no_pixel_from_outside_a_region_reaches_a_patch(appearance):
    canvases = [np.full((3, 30, 40), np.nan, np.float16), np.full((3, 60, 70), np.nan, np.float16)]
    canvases[1][:, 11:31, 23:49] = np.random.default_rng(0).normal(size=(3, 20, 26))
    regions = [region(1, 11, 23, 20, 26)]
    cut = PatchCutter(
        CanvasStore(canvases, CPU), regions, 20, Geometry(180, 9, 0.4, 30, True), appearance
    )
    patches = cut(torch.zeros(200, dtype=torch.long), seeded())
    assert patches.shape == (200, 3, 20, 20)
    assert patches.isfinite().all()


def test_unwarped_patches_are_the_regions_pixels_from_every_position():
    canvas = np.arange(30 * 40, dtype=np.float16).reshape(1, 30, 40)
    cut = PatchCutter(CanvasStore([canvas], CPU), [region(0, 5, 7, 10, 11)], 8, STILL, None)
    corners = set()
    for (patch,) in cut(torch.zeros(200, dtype=torch.long), seeded()).numpy():
        top, left = divmod(round(patch[0, 0]), 40)
        np.testing.assert_allclose(patch, canvas[0, top : top + 8, left : left + 8], atol=0.01)
        corners.add((top, left))
    assert corners == {(top, left) for top in (5, 6, 7) for left in (7, 8, 9, 10)}


def test_each_warp_spans_its_stated_range():
    def maps(**change):
        """Warping an image of its own coordinates shows the matrix and the shift."""
        geometry = Geometry(**vars(STILL) | change)
        y, x = torch.meshgrid(*[torch.arange(-20.0, 21)] * 2, indexing="ij")
        out = warp(torch.stack([x, y]).expand(500, -1, -1, -1), 9, geometry, seeded())
        centre = out[..., 4, 4]
        return out[..., 4, 5] - centre, out[..., 5, 4] - centre, centre

    def span(values):
        return pytest.approx((values.min().item(), values.max().item()), rel=0.03)

    across, _, _ = maps(rotation=30)
    assert span(across[:, 1].atan2(across[:, 0]).rad2deg()) == (-30, 30)
    assert span(maps(translation=4)[2]) == (-4, 4)
    assert span(maps(scaling=0.2)[0][:, 0]) == (0.8, 1.2)
    assert span(maps(shear=10)[1][:, 0].atan().rad2deg()) == (-10, 10)
    assert span(maps(flip=True)[0][:, 0]) == (-1, 1)


def test_rephotographing_keeps_the_structure_and_changes_the_look():
    patches = torch.from_numpy(to_canvas(texture(3, 0, (64, 64)), "standardise", 1)).float()
    patches = patches.expand(50, -1, -1, -1)
    inner = patches[..., FILTER_MARGIN:-FILTER_MARGIN, FILTER_MARGIN:-FILTER_MARGIN]
    unchanged = rephotograph(patches, Appearance(0, 0, 0, 0, 0, 0), seeded())
    torch.testing.assert_close(unchanged, inner, atol=1e-3, rtol=0)
    for name in ("contrast", "relief", "fill", "roughness", "blur", "noise"):
        strength = Appearance(**dict.fromkeys(Appearance.__dataclass_fields__, 0) | {name: 0.8})
        changed = rephotograph(patches, strength, seeded())
        assert (changed - inner).abs().mean() > 0.005
        coarse = [gaussian_filter(p.numpy(), (0, 0, 2, 2)).ravel() for p in (changed, inner)]
        assert np.corrcoef(coarse)[0, 1] > 0.8


def test_the_papers_learning_rate_has_fallen_by_its_drop_factor_in_the_last_epoch():
    schedule = Schedule("sgd", 0.005, "exponential", 0.001, 0, 0, 128, 20, 1, None)
    steps = schedule.steps(1408)
    factors = [schedule.rate_factor(step, steps) for step in range(steps)]
    np.testing.assert_allclose(factors, np.repeat(np.geomspace(1, 0.001, 20), 11))
