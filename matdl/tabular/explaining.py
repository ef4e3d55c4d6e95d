"""Which inputs a model relies on, and how."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matdl.predictors.tables.forms import Form
from matdl.predictors.tables.predictor import TargetPredictor
from matdl.tabular.augmenting import Rows
from matdl.tabular.blending import losses
from matdl.validation.distances import Matrix

# Rows predicted for each input, and for all together.
ROWS_EACH, ROWS_IN_ALL = 300, 12_000
GRID_POINTS, BACKGROUND_ROWS, SHOWN_CATEGORIES = 15, 60, 8


def permutation_losses(form: Form, rows: Rows, donors: Matrix, spans: Sequence[slice]) -> Matrix:
    """How much the loss grows when each span of columns is taken from random ``donors``.

    Shuffling within the held-out rows would leave alone whatever their few groups share.
    """
    rng = np.random.default_rng(0)
    count = max(20, min(ROWS_EACH, ROWS_IN_ALL // len(spans)))
    rows = rows.take(np.resize(rng.permutation(len(rows.y)), count))
    donors = donors[rng.integers(len(donors), size=count)]
    changed = np.tile(rows.x, (len(spans) + 1, 1, 1))
    for x, span in zip(changed, spans, strict=False):
        x[:, span] = donors[:, span]
    outputs = form(changed.reshape(-1, rows.x.shape[1])).reshape(len(changed), count, -1)
    *shuffled, plain = losses(outputs, rows)
    return np.array(shuffled) - plain


def partial_dependence(predictor: TargetPredictor, inputs: pd.DataFrame, name: str) -> pd.DataFrame:
    """The mean output over some of the rows, with one input set to each of its usual values."""
    encoding, target = predictor.encoding, predictor.target
    if name in encoding.categories:
        grid = np.array(encoding.categories[name][:SHOWN_CATEGORIES], object)
    else:
        shares = np.linspace(0.02, 0.98, GRID_POINTS)
        grid = np.unique(np.nanquantile(inputs[name], shares, method="nearest"))
    background = inputs.sample(min(len(inputs), BACKGROUND_ROWS), random_state=0)
    every = pd.concat([background] * len(grid)).assign(**{name: grid.repeat(len(background))})
    means = predictor.form(encoding.matrix(every)).reshape(len(grid), len(background), -1).mean(1)
    return pd.DataFrame(target.in_own_units(means), grid, target.classes or [target.name])
