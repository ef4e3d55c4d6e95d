"""The Bayesian-regularised MLP as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from matdl.errors import UserError
from matdl.networks.tanh_stack import TanhStack
from matdl.predictors.tables.forms import Chain, Dense
from matdl.tabular.base import FormRegressor, rescaling, seed_of
from matdl.tabular.mlp import layer_widths
from matdl.training.evidence import EvidenceTraining, predictive_variance
from matdl.training.solo import run_steps
from matdl.validation.distances import Matrix

# Starts train together as long as their Jacobians have at most this many numbers.
BATCH_CELLS = 2**24
MAX_CELLS = 2**27
# A start whose fitted values vary less than this share of the target's spread has collapsed.
COLLAPSED = 0.1


class BayesianMLPRegressor(FormRegressor):
    """Tanh networks that set their own weight decay from the evidence, as MATLAB's ``trainbr``.

    ``hidden`` is one layer's width or several. ``restarts`` networks train as one batch, in
    float64, for up to ``epochs`` Levenberg-Marquardt steps; ``device`` is auto, cpu or cuda.

    After ``fit``, ``effective_weights_`` is the number of the ``n_weights_`` that the data
    determine, as a mean over the starts in use, and ``collapsed_`` marks those left out for having
    shrunk to a constant. ``alpha_``, ``beta_`` and ``gamma_`` have a value for each start.

    MacKay, Neural Computation 4, 1992; Foresee and Hagan, ICNN 1997.

    >>> model = BayesianMLPRegressor(hidden=20, epochs=80, restarts=100).fit(X, y)
    >>> mean, sd = model.predict(X_new, return_std=True)  # (rows,), in y's unit
    """

    def __init__(
        self,
        hidden: int | Sequence[int] = 20,
        epochs: int = 80,
        restarts: int = 100,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.hidden, self.epochs, self.restarts = hidden, epochs, restarts
        self.device, self.random_state = device, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """``X`` is (rows, inputs) and ``y`` is (rows,), in any units."""
        x, values = self._training_data(X, y)
        if self.restarts < 1 or self.epochs < 1:
            raise UserError("The Bayesian MLP needs restarts and epochs of at least 1.")
        stack = TanhStack(x.shape[1], layer_widths(self.hidden))
        cells = len(x) * stack.size
        if cells > MAX_CELLS:
            raise UserError(
                f"{len(x)} rows and {stack.size} weights are too many for the Bayesian MLP; "
                "lower hidden, or choose the plain MLP."
            )
        # Both go to [-1, 1], and a constant column to 0.
        middle, half = (x.max(axis=0) + x.min(axis=0)) / 2, np.ptp(x, axis=0) / 2
        scale = np.divide(1, half, out=np.zeros_like(half), where=half > 0)
        self._scaling = rescaling(scale, -middle * scale)
        self._middle, self._half = (values.max() + values.min()) / 2, np.ptp(values) / 2 or 1.0
        self._x = self._scaling(x)
        inputs, target = torch.tensor(self._x), torch.tensor((values - self._middle) / self._half)

        generator = torch.Generator().manual_seed(seed_of(self.random_state))
        state: dict[str, list[torch.Tensor]] = {"weights": [], "alpha": [], "beta": [], "gamma": []}
        spreads = []
        for starts in stack.nguyen_widrow(self.restarts, generator).split(
            BATCH_CELLS // cells or 1
        ):
            training = EvidenceTraining(stack, starts, inputs, target)
            # NumPy's threads would fight torch's over matrices too small to share.
            with threadpool_limits({"libscipy_openblas": 1}):
                run_steps(training, self.epochs, self.device)
            for name, parts in state.items():
                parts.append(getattr(training, name))
            spreads.append(stack.outputs(training.weights, inputs).std(dim=1))
        self.weights_, self.alpha_, self.beta_, self.gamma_ = (
            torch.cat(parts).numpy() for parts in state.values()
        )
        self.collapsed_ = (torch.cat(spreads) < COLLAPSED * target.std()).numpy()
        # If all collapse, the data hold no more than a constant.
        self._used = ~self.collapsed_ | self.collapsed_.all()
        self._stack, self.n_weights_ = stack, stack.size
        self.effective_weights_ = float(self.gamma_[self._used].mean())
        layers = stack.layers(torch.tensor(self.weights_[self._used]))
        network = Dense([layer.numpy() for layer in layers], "tanh")
        self.form_ = Chain([self._scaling, network, rescaling(self._half, self._middle)])
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean over the starts. Its deviation covers noise, weights and their disagreement."""
        mean = super().predict(X)
        if not return_std:
            return mean
        return mean, self._half * self._deviation(self._scaling(self._checked(X, reset=False)))

    def predict_each(self, X: ArrayLike) -> Matrix:
        """(restarts, rows): what each start predicts, collapsed or not."""
        x = torch.tensor(self._scaling(self._checked(X, reset=False)))
        outputs = self._stack.outputs(torch.tensor(self.weights_), x).numpy()
        return self._half * outputs + self._middle

    def _deviation(self, x: Matrix) -> Matrix:
        trained, new = torch.tensor(self._x), torch.tensor(x)
        starts = (torch.tensor(a[self._used]) for a in (self.weights_, self.alpha_, self.beta_))
        each = [
            predictive_variance(self._stack, weights, alpha, beta, trained, new)
            for weights, alpha, beta in zip(*starts, strict=True)
        ]
        outputs, variances = (torch.stack(part).numpy() for part in zip(*each, strict=True))
        return np.sqrt(variances.mean(axis=0) + outputs.var(axis=0))
