"""O-ResNet on a patch, F-ResNet on its fractal image, and the sum of their softmax outputs."""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from matdl.data.tone import MID_GREY, Tone
from matdl.errors import UserError
from matdl.fractal import curves
from matdl.networks.backbones import make_backbone
from matdl.networks.filters import smoothed, standardised
from matdl.settings import Limits, Settings

BranchName = Literal["o", "f"]
FUSION = "fusion"


@dataclass(frozen=True)
class BranchDesign(Settings):
    backbone: str
    stages: Annotated[int, Limits(ge=0, le=8)]
    # The side in pixels to which the branch's input is resized; None keeps it.
    input_size: Annotated[int | None, Limits(ge=8, le=1024)]
    # Its share of the fused probabilities, relative to the other branch's.
    vote: Annotated[float, Limits(gt=0)]


@dataclass(frozen=True)
class FractalView(Settings):
    """How a patch becomes the 8-bit picture whose fractal features F sees."""

    p: float
    largest_box: int
    shrink: Annotated[int, Limits(ge=1)]
    blur: Annotated[float, Limits(ge=0, le=16)]
    # Grey levels to one unit of the canvas.
    grey_levels: Annotated[float, Limits(gt=0)]

    def box_for(self, patch_size: int) -> int:
        """``largest_box``, or the largest box that fits the shrunken patch."""
        return min(self.largest_box, max(3, patch_size // self.shrink - 1 | 1))

    def features(self, patches: Tensor) -> Tensor:
        """(N, C, H, W) patches of a canvas to float32 (N, 3, 5, sides), on their device."""
        view = functional.avg_pool2d(patches, self.shrink)
        if self.blur:
            view = smoothed(view, self.blur)
        levels = (view * self.grey_levels + MID_GREY).round().clamp(0, 255).to(torch.uint8)
        box = self.box_for(patches.shape[2])
        threads = torch.get_num_threads()
        return curves.features(levels.permute(0, 2, 3, 1), self.p, box, threads=threads).float()


@dataclass(frozen=True)
class FusionDesign(Settings):
    """Everything besides weights that prediction needs."""

    branches: Annotated[list[BranchName], Limits(min_length=1, max_length=2)]
    patch_size: Annotated[int, Limits(ge=8, le=1024)]
    stride: Annotated[int, Limits(ge=1)]
    tone: Tone
    fractal: FractalView
    o: BranchDesign
    f: BranchDesign

    def __post_init__(self) -> None:
        if len(set(self.branches)) < len(self.branches):
            raise UserError("model.branches names a branch twice; use [o,f], [o] or [f].")
        side = self.patch_size // self.fractal.shrink
        curves.check_settings(self.fractal.p, self.fractal.box_for(self.patch_size), side, side)

    def branch(self, name: str) -> BranchDesign:
        return self.o if name == "o" else self.f

    @property
    def outputs(self) -> list[str]:
        """The branches, then their fusion if there are two. The last is the model's answer."""
        return [*self.branches, FUSION] if len(self.branches) > 1 else [*self.branches]


class Branch(nn.Module):
    """A backbone and a linear head. Subclasses say what picture the backbone sees."""

    def __init__(self, design: BranchDesign, classes: int, pretrained: bool | str) -> None:
        super().__init__()
        self.input_size = design.input_size
        self.backbone, self.width = make_backbone(design.backbone, design.stages, pretrained)
        self.head = nn.Linear(self.width, classes)
        self.backbone.to(memory_format=torch.channels_last)

    def picture(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def embed(self, inputs: Tensor) -> Tensor:
        pictures = self.picture(inputs)
        if self.input_size:
            pictures = functional.interpolate(pictures, self.input_size, mode="bilinear")
        pictures = pictures.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        maps: Tensor = self.backbone(pictures)[0]
        return maps.mean((2, 3))

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embed(inputs))
        return logits


class PatchBranch(Branch):
    """O: takes (N, C, H, W) patches of a canvas."""

    def __init__(self, design: FusionDesign, classes: int, pretrained: bool | str) -> None:
        super().__init__(design.o, classes, pretrained)
        self.standardise = design.tone == "standardise"

    def picture(self, inputs: Tensor) -> Tensor:
        return standardised(inputs) if self.standardise else inputs


class FractalBranch(Branch):
    """F: takes (N, 3, 5, sides) fractal features."""

    low: Tensor
    high: Tensor

    def __init__(self, design: FusionDesign, classes: int, pretrained: bool | str) -> None:
        super().__init__(design.f, classes, pretrained)
        self.register_buffer("low", torch.zeros(3, 5, 1))
        self.register_buffer("high", torch.ones(3, 5, 1))

    def set_limits(self, training_features: Tensor) -> None:
        self.low, self.high = curves.curve_limits(training_features)

    def picture(self, inputs: Tensor) -> Tensor:
        # About the range of the pictures that pretrained weights expect.
        return 4 * curves.feature_image(inputs, self.low, self.high) - 2


class FusionNetwork(nn.Module):
    def __init__(self, design: FusionDesign, classes: int, pretrained: bool | str = False) -> None:
        super().__init__()
        self.design = design
        for name in design.branches:
            kind = PatchBranch if name == "o" else FractalBranch
            self.add_module(name, kind(design, classes, pretrained))

    def branch(self, name: str) -> Branch:
        branch: Branch = getattr(self, name)
        return branch

    def embed(self, name: str, patches: Tensor) -> Tensor:
        inputs = self.design.fractal.features(patches) if name == "f" else patches
        return self.branch(name).embed(inputs)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Each branch's log-probabilities (N, branches, classes), and the first's embedding."""
        embeddings = {name: self.embed(name, patches) for name in self.design.branches}
        logits = [self.branch(name).head(embedding) for name, embedding in embeddings.items()]
        return torch.stack(logits, 1).log_softmax(2), embeddings[self.design.branches[0]]

    def probabilities(self, logits: Tensor) -> Tensor:
        """(..., branches, classes) to (..., outputs, classes), for ``design.outputs``."""
        own = logits.softmax(-1)
        if len(self.design.branches) == 1:
            return own
        votes = own.new_tensor([self.design.branch(name).vote for name in self.design.branches])
        fused = (own * (votes / votes.sum())[:, None]).sum(-2, keepdim=True)
        return torch.cat([own, fused], -2)
