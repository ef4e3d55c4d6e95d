"""Ordering models by one score, by their mean rank, or by TOPSIS."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

REGRESSION_SCORES = (
    "r2",
    "mse",
    "rmse",
    "mae",
    "mape",
    "max_error",
    "adjusted_r2",
    "press",
    "bic",
    "gcv",
)
CLASS_SCORES = ("accuracy", "balanced_accuracy", "log_loss", "brier")
COMBINED = ("mean_rank", "topsis")
HIGHER_IS_BETTER = {"r2", "adjusted_r2", "accuracy", "balanced_accuracy", "topsis"}


def ranked(board: pd.DataFrame, by: str, criteria: Sequence[str]) -> pd.DataFrame:
    """``board`` has a row for each model. The two combined scores over ``criteria`` are added."""
    signs = [-1 if name in HIGHER_IS_BETTER else 1 for name in criteria]
    costs = (board[list(criteria)].astype(float) * signs).dropna(axis=1)
    # TOPSIS (Hwang and Yoon, 1981), with equal weights: closeness to the best of every score.
    scaled = costs / np.sqrt(np.square(costs).sum()).replace(0, 1)
    from_best, from_worst = (
        np.linalg.norm(scaled - e, axis=1) for e in (scaled.min(), scaled.max())
    )
    total = from_best + from_worst
    closeness = np.divide(from_worst, total, out=np.ones(len(board)), where=total > 0)
    board = board.assign(mean_rank=costs.rank().mean(axis=1), topsis=closeness)
    board = board.sort_values(by, ascending=by not in HIGHER_IS_BETTER, kind="stable")
    return board.assign(rank=np.arange(1, len(board) + 1))
