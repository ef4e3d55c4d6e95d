from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import yaml
from hard_patches import yardstick
from scipy.ndimage import gaussian_filter
from support import ROOT, texture

from matdl.data.tone import to_canvas
from matdl.errors import UserError
from matdl.networks.backbones import make_backbone
from matdl.networks.filters import smoothed
from matdl.networks.fusion import FusionNetwork
from matdl.settings import parse
from matdl.tasks.micrographs.settings import FusionModel


def model(name):
    return parse(FusionModel, yaml.safe_load((ROOT / f"conf/model/{name}.yaml").read_text()))


@pytest.mark.parametrize("name", [path.stem for path in (ROOT / "conf/model").glob("fusion*.yaml")])
def test_every_parameter_gets_a_gradient(name):
    design = model(name).design
    network = FusionNetwork(design, classes=3)
    for module in network.modules():
        # timm starts each residual block's last scale at zero, which hides the block's gradient.
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(module.weight)
    logs, _ = network(torch.randn(2, 1, design.patch_size, design.patch_size))
    logs[..., 0].sum().backward()
    assert [n for n, weight in network.named_parameters() if not weight.grad.any()] == []


def test_the_papers_fusion_is_the_sum_of_the_softmax_outputs():
    design = model("fusion_paper").design
    network = FusionNetwork(
        replace(design, o=replace(design.o, stages=0), f=replace(design.f, stages=0)), 3
    )
    logits = torch.randn(5, 2, 3)
    o, f, fused = network.probabilities(logits).unbind(1)
    torch.testing.assert_close(o, logits[:, 0].softmax(1))
    torch.testing.assert_close(2 * fused, o + f)


def test_the_papers_recipe_computes_features_of_the_recorded_grey_levels():
    design, pixels = model("fusion_paper").design, texture(1, 0, (50, 50))
    for stored in (pixels, pixels.astype(np.uint16) * 257):
        canvas = torch.from_numpy(to_canvas(stored, design.tone, 1)).float()
        np.testing.assert_allclose(
            design.fractal.features(canvas[None]), yardstick(pixels[None]), 1e-5
        )


def test_smoothing_agrees_with_scipy():
    patches = torch.randn(2, 3, 20, 20)
    expected = gaussian_filter(patches.numpy(), (0, 0, 1, 1), mode="nearest", truncate=3)
    np.testing.assert_allclose(smoothed(patches, 1.0), expected, atol=1e-6)


@pytest.mark.parametrize("suffix", ["safetensors", "pth"])
def test_weights_load_from_a_file(tmp_path, suffix):
    weights = timm.create_model("resnet18").state_dict()
    path = tmp_path / f"weights.{suffix}"
    (torch.save if suffix == "pth" else safetensors.torch.save_file)(weights, path)
    backbone, width = make_backbone("resnet18.a1_in1k", 2, str(path))
    assert width == 128
    assert torch.equal(
        backbone.state_dict()["layer2.0.conv1.weight"], weights["layer2.0.conv1.weight"]
    )


def test_a_weights_file_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"conv1.weight": Trap()}, tmp_path / "weights.pth")
    with pytest.raises(UserError, match="does not hold weights"):
        make_backbone("resnet18", 2, str(tmp_path / "weights.pth"))
    assert not (tmp_path / "ran").exists()


def test_without_a_network_the_error_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=r"model\.pretrained=FILE"):
        make_backbone("resnet18.a1_in1k", 2, True)
