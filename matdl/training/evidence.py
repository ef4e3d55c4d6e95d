"""Levenberg-Marquardt with MacKay's evidence updates, for many starts at once.

Each start minimises beta * eᵀe + alpha * wᵀw (Foresee and Hagan, 1997).
"""

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from matdl.networks import symmetric
from matdl.networks.tanh_stack import TanhStack

MU_START, MU_FACTOR, MU_SMALLEST, MU_LARGEST = 0.005, 10, 1e-20, 1e10
TINY = 1e-30


class EvidenceTraining(LightningModule):
    """A training step is one accepted step of every start that can still take one."""

    x: Tensor
    y: Tensor
    weights: Tensor
    alpha: Tensor
    beta: Tensor
    gamma: Tensor
    mu: Tensor

    def __init__(self, stack: TanhStack, starts: Tensor, x: Tensor, y: Tensor) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.stack = stack
        # With more weights than rows, the smaller JJᵀ gives the same step and trace as JᵀJ.
        self.dual = stack.size > len(y)
        ones = starts.new_ones(len(starts))
        squared_errors = (stack.outputs(starts, x) - y).square().sum(dim=1)
        state = {
            "x": x,
            "y": y,
            "weights": starts.clone(),
            "alpha": stack.size / (2 * starts.square().sum(dim=1)),
            "beta": (len(y) - stack.size) / (2 * squared_errors) if len(y) > stack.size else ones,
            "gamma": ones * min(stack.size, len(y)),
            "mu": ones * MU_START,
        }
        for name, value in state.items():
            self.register_buffer(name, value)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return []

    def on_train_start(self) -> None:
        rows = len(self.y) if self.dual else 0
        self.curvature = self.x.new_zeros(len(self.weights), rows, rows)
        self._linearise()

    def training_step(self, *_: object) -> None:
        objective = self._objective(self.weights, self.errors, slice(None))
        trying = (self.mu <= MU_LARGEST).nonzero()[:, 0]
        while len(trying):
            trial = self.weights[trying] - self._step(trying)
            errors = self.stack.outputs(trial, self.x) - self.y
            better = self._objective(trial, errors, trying) < objective[trying]
            self.weights[trying[better]] = trial[better]
            mu = self.mu[trying]
            mu = torch.where(better, (mu / MU_FACTOR).clamp(min=MU_SMALLEST), mu * MU_FACTOR)
            self.mu[trying] = mu
            trying = trying[~better & (mu <= MU_LARGEST)]
        moved = self.mu <= MU_LARGEST
        if not moved.any():
            self.trainer.should_stop = True
            return
        self._linearise()
        self._update_evidence(moved)

    def _linearise(self) -> None:
        outputs, self.jacobian = self.stack.linearise(self.weights, self.x)
        self.errors = outputs - self.y
        if self.dual:
            self.curvature = self.jacobian.kernel(self.curvature)
            self.projection = self.jacobian.times(self.stack.layers(self.weights))
        else:
            self.curvature = self.jacobian.gram()
            self.projection = self.jacobian.transposed_times(self.errors)

    def _objective(self, weights: Tensor, errors: Tensor, which: Tensor | slice) -> Tensor:
        fit, size = errors.square().sum(dim=1), weights.square().sum(dim=1)
        return self.beta[which] * fit + self.alpha[which] * size

    def _step(self, which: Tensor) -> Tensor:
        """Solve (beta JᵀJ + (alpha + mu) I) step = beta Jᵀe + alpha w."""
        alpha, beta, weights = self.alpha[which], self.beta[which], self.weights[which]
        damping = alpha + self.mu[which]
        if not self.dual:
            right = self.projection[which] + (alpha / beta)[:, None] * weights
            return symmetric.solve(self.curvature, which, damping / beta, right)
        decay = (alpha / damping)[:, None]
        right = self.errors[which] - decay * self.projection[which]
        solution = symmetric.solve(self.curvature, which, damping / beta, right)
        return decay * weights + self.jacobian.of(which).transposed_times(solution)

    def _update_evidence(self, moved: Tensor) -> None:
        ratio = self.alpha / self.beta
        gamma = self.curvature.shape[1] - ratio * symmetric.inverse_trace(self.curvature, ratio)
        # Rounding can put gamma out of range once a start has collapsed or fits exactly.
        usable = moved & (gamma > 0) & (gamma < len(self.y))
        alpha = gamma / (2 * self.weights.square().sum(dim=1) + TINY)
        beta = (len(self.y) - gamma) / (2 * self.errors.square().sum(dim=1) + TINY)
        self.gamma = torch.where(usable, gamma, self.gamma)
        self.alpha = torch.where(usable, alpha, self.alpha)
        self.beta = torch.where(usable, beta, self.beta)


def predictive_variance(
    stack: TanhStack, weights: Tensor, alpha: Tensor, beta: Tensor, trained: Tensor, new: Tensor
) -> tuple[Tensor, Tensor]:
    """One start's output at ``new``, and 1 / (2 beta) + gᵀH⁻¹g with H = 2 (beta JᵀJ + alpha I)."""
    values, axes = torch.linalg.eigh(stack.linearise(weights[None], trained)[1].gram()[0])
    whitening = axes / (2 * (beta * values.clamp(min=0) + alpha)).sqrt()
    outputs, variances = [], []
    for rows in new.split(4096):
        output, jacobian = stack.linearise(weights[None], rows)
        outputs.append(output[0])
        variances.append(1 / (2 * beta) + (jacobian.whole()[0] @ whitening).square().sum(dim=1))
    return torch.cat(outputs), torch.cat(variances)
