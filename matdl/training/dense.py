"""Training plain MLPs, several starts side by side."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import functional

from matdl.networks.dense import DenseNetworks


@dataclass(frozen=True)
class DenseRecipe:
    optimiser: str
    learning_rate: float
    steps: int
    batch_size: int
    l1: float
    l2: float


class DenseTraining(LightningModule):
    """``y`` is (rows, outputs) of values, or (rows,) of class numbers. It stays on the device."""

    x: Tensor
    y: Tensor

    def __init__(
        self, networks: DenseNetworks, recipe: DenseRecipe, x: Tensor, y: Tensor, seed: int
    ) -> None:
        super().__init__()
        self.networks, self.recipe, self.seed = networks, recipe, seed
        self.register_buffer("x", x)
        self.register_buffer("y", y)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimiser == "rprop":
            return torch.optim.Rprop(self.parameters(), self.recipe.learning_rate)
        return torch.optim.Adam(self.parameters(), self.recipe.learning_rate, fused=True)

    def on_train_start(self) -> None:
        self.generator = torch.Generator(self.device).manual_seed(self.seed)
        self.batches = self._batches()

    def training_step(self, _: object, step: int) -> Tensor:
        recipe = self.recipe
        if recipe.optimiser == "adam":
            rate = recipe.learning_rate * (1 + math.cos(math.pi * step / recipe.steps)) / 2
            self.trainer.optimizers[0].param_groups[0]["lr"] = rate
        rows = next(self.batches)
        outputs, wanted = self.networks(self.x[rows], self.generator), self.y[rows]
        if wanted.is_floating_point():
            loss = functional.mse_loss(outputs, wanted)
        else:
            loss = functional.cross_entropy(outputs.flatten(0, 1), wanted.flatten())
        # Summed over the starts, so that each trains as it would alone.
        loss = loss * len(rows)
        for weights in self.networks.weights:
            if recipe.l1:
                loss = loss + recipe.l1 * weights.abs().sum()
            if recipe.l2:
                loss = loss + recipe.l2 * weights.square().sum()
        return loss

    def _batches(self) -> Iterator[Tensor]:
        """Row numbers as (starts, batch). Each start has its own order."""
        shape = (self.networks.count, len(self.x))
        while True:
            order = torch.rand(shape, generator=self.generator, device=self.device).argsort()
            yield from order.tensor_split(math.ceil(len(self.x) / self.recipe.batch_size), dim=1)
