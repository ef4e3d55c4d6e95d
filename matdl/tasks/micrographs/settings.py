"""The settings of a classification run, with the keys of its config."""

from dataclasses import dataclass
from typing import Annotated, Literal

from matdl.errors import UserError
from matdl.networks.fusion import FusionDesign
from matdl.settings import Limits, Settings
from matdl.training.fusion import FusionTraining
from matdl.training.ranks import Hardware


@dataclass(frozen=True)
class SyntheticSize(Settings):
    specimens: Annotated[int, Limits(ge=1, le=100)]
    fields: Annotated[int, Limits(ge=1, le=100)]
    height: Annotated[int, Limits(ge=8, le=4096)]
    width: Annotated[int, Limits(ge=8, le=4096)]


@dataclass(frozen=True)
class DataSource(Settings):
    path: str | None
    target: str | None
    group: str | None
    fold: str | None
    group_pattern: str | None
    properties: str | None
    synthetic: SyntheticSize


@dataclass(frozen=True)
class FusionModel(FusionDesign):
    # True for the backbones' named weights, False for none, or a file.
    pretrained: bool | str
    training: FusionTraining

    @property
    def design(self) -> FusionDesign:
        return FusionDesign(
            self.branches, self.patch_size, self.stride, self.tone, self.fractal, self.o, self.f
        )


@dataclass(frozen=True)
class ClassificationRun(Settings):
    name: str
    data: DataSource
    model: FusionModel
    trainer: Hardware
    folds: Annotated[int, Limits(ge=0)]
    protocol: Literal["grouped", "paper"]
    save_model: bool
    seed: Annotated[int, Limits(ge=0)]

    def __post_init__(self) -> None:
        if self.folds == 1:
            raise UserError("folds=1 leaves nothing to train on; use 2 or more, or 0 for none.")
        if not self.folds and not self.save_model:
            raise UserError("folds=0 with save_model=false would do nothing; change one.")
