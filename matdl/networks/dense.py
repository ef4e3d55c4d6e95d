"""Plain MLPs, several of one shape side by side."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "elu": nn.ELU,
    "softplus": nn.Softplus,
    "identity": nn.Identity,
}


class DenseNetworks(nn.Module):
    """Maps (networks, rows, inputs) to (networks, rows, outputs)."""

    def __init__(
        self,
        count: int,
        widths: Sequence[int],
        activation: str,
        dropout: float,
        input_noise: float,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.count, self.dropout, self.input_noise = count, dropout, input_noise
        self.activation = ACTIVATIONS[activation]()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise(widths):
            bound = before**-0.5
            layer = torch.empty(count, before + 1, after).uniform_(
                -bound, bound, generator=generator
            )
            self.weights.append(layer[:, :-1].clone())
            self.biases.append(layer[:, -1:].clone())

    def forward(self, x: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """Noise is drawn from ``generator``, which leaves the caller's random state alone."""
        if self.training and self.input_noise:
            x = x + torch.empty_like(x).normal_(0, self.input_noise, generator=generator)
        for number, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if number:
                x = self.activation(x)
                if self.training and self.dropout:
                    kept = torch.empty_like(x).bernoulli_(1 - self.dropout, generator=generator)
                    x = x * kept / (1 - self.dropout)
            x = torch.baddbmm(bias, x, weights)
        return x

    def layers(self) -> list[Tensor]:
        """Each as (networks, inputs + 1, outputs), the bias last."""
        pairs = zip(self.weights, self.biases, strict=True)
        return [torch.cat(pair, dim=1).detach() for pair in pairs]
