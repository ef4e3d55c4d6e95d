"""Many small tanh networks side by side, with their exact Jacobians."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from matdl.networks.symmetric import sum_row_products


def _with_ones(x: Tensor) -> Tensor:
    return torch.nn.functional.pad(x, (0, 1), value=1.0)


def _product(a: Tensor, b: Tensor) -> Tensor:
    """On the CPU, NumPy multiplies stacks of small matrices several times as fast as torch."""
    return torch.from_numpy(a.numpy() @ b.numpy()) if a.is_cpu else a @ b


def _tanh(x: Tensor) -> Tensor:
    """In place. In float64, torch's sigmoid is three times as fast as its tanh."""
    return x.mul_(2).sigmoid_().mul_(2).sub_(1)


@dataclass(frozen=True)
class Jacobian:
    """J in factors: a layer's part of a row is the outer product of its input and its slope.

    Each is (networks, rows, width), except the first input, which all networks share.
    """

    inputs: list[Tensor]
    slopes: list[Tensor]

    def whole(self) -> Tensor:
        """(networks, rows, weights)."""
        pairs = zip(self.inputs, self.slopes, strict=True)
        return torch.cat([(a[..., None] * s[..., None, :]).flatten(2) for a, s in pairs], dim=2)

    def gram(self) -> Tensor:
        """JᵀJ."""
        whole = self.whole()
        return _product(whole.mT, whole)

    def kernel(self, kernel: Tensor) -> Tensor:
        """JJᵀ, without ever forming J, written over the (networks, rows, rows) ``kernel``."""
        return sum_row_products(kernel, zip(self.inputs, self.slopes, strict=True))

    def times(self, layers: Sequence[Tensor]) -> Tensor:
        """Jw, as (networks, rows)."""
        parts = zip(self.inputs, layers, self.slopes, strict=True)
        return torch.stack([_product(a, w).mul_(s).sum(dim=2) for a, w, s in parts]).sum(dim=0)

    def transposed_times(self, values: Tensor) -> Tensor:
        """Jᵀv, as (networks, weights)."""
        pairs = zip(self.inputs, self.slopes, strict=True)
        return torch.cat(
            [_product(a.mT, s * values[..., None]).flatten(1) for a, s in pairs], dim=1
        )

    def of(self, networks: Tensor) -> "Jacobian":
        if len(networks) == len(self.slopes[0]):
            return self
        inputs = [self.inputs[0], *(a.index_select(0, networks) for a in self.inputs[1:])]
        return Jacobian(inputs, [s.index_select(0, networks) for s in self.slopes])


class TanhStack:
    """The shape of networks with one linear output. Weights are (networks, ``size``)."""

    def __init__(self, inputs: int, hidden: Sequence[int]) -> None:
        self.shapes = [(before + 1, after) for before, after in pairwise([inputs, *hidden, 1])]
        self.size = sum(rows * columns for rows, columns in self.shapes)

    def layers(self, weights: Tensor) -> list[Tensor]:
        """Views as (networks, inputs + 1, outputs), the bias last."""
        parts = weights.split([rows * columns for rows, columns in self.shapes], dim=1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def nguyen_widrow(self, networks: int, generator: torch.Generator) -> Tensor:
        """Starts whose hidden units' active regions tile inputs in [-1, 1]."""
        weights = torch.empty(networks, self.size, dtype=torch.float64)
        *hidden, _ = self.layers(weights.uniform_(-1, 1, generator=generator))
        for layer in hidden:
            directions, units = layer[:, :-1].normal_(generator=generator), layer.shape[2]
            length = 1.4 * units ** (1 / directions.shape[1])
            directions *= length / directions.norm(dim=1, keepdim=True)
            spacing = torch.linspace(-1, 1, units) if units > 1 else torch.zeros(1)
            layer[:, -1] = length * spacing * directions[:, 0].sign()
        return weights

    def outputs(self, weights: Tensor, x: Tensor) -> Tensor:
        """(networks, rows)."""
        return self._forward(self.layers(weights), x)[-1][..., 0]

    def linearise(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Jacobian]:
        layers = self.layers(weights)
        *inputs, output = self._forward(layers, x)
        slopes = [torch.ones_like(output)]
        for layer, activity in zip(layers[:0:-1], inputs[:0:-1], strict=True):
            slopes.insert(0, _product(slopes[0], layer[:, :-1].mT).mul_(1 - activity.square()))
        return output[..., 0], Jacobian([_with_ones(a) for a in inputs], slopes)

    def _forward(self, layers: list[Tensor], x: Tensor) -> list[Tensor]:
        values = [x]
        for layer in layers:
            after = _product(values[-1], layer[:, :-1]).add_(layer[:, -1:])
            values.append(after if layer is layers[-1] else _tanh(after))
        return values
