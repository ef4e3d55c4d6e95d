import numpy as np
import pandas as pd
import pytest

from matdl.tabular.augmenting import Augmentation, Rows
from matdl.tabular.blending import Recipe, fit_recipe, greedy_weights
from matdl.tabular.members import Member
from matdl.tabular.search import Search
from matdl.validation.intervals import Intervals
from matdl.validation.ranking import ranked
from matdl.validation.regression import regression_scores, repeatability


def test_drawn_rows_have_their_groups_mean_and_covariance():
    rng = np.random.default_rng(0)
    groups, pores = np.arange(12) // 6, rng.normal(size=12)
    x = np.c_[300 + 50 * groups, pores + 5 * groups, np.arange(12) % 2, pores]
    x[0, 3] = np.nan
    rows = Rows(x, 9 - 2 * x[:, 1] + rng.normal(0, 0.3, 12), groups)
    drawn = Augmentation(ratio=100, keep_originals=False).apply(rows, 0)
    assert np.isnan(drawn.x[:, 3]).sum() == 100
    assert set(drawn.x[:, 2]) == {0, 1}
    for group in (0, 1):
        real, new = (np.c_[r.x[:, :2], r.y][r.groups == group] for r in (rows, drawn))
        np.testing.assert_allclose(new.mean(axis=0), real.mean(axis=0), atol=0.2)
        np.testing.assert_allclose(np.cov(new.T), np.cov(real.T), rtol=0.2, atol=1e-9)
    assert (Augmentation(ratio=0.5).apply(rows, 0).y[:12] == rows.y).all()


def test_weights_cancel_opposite_errors_and_pass_over_a_bad_member():
    y = np.linspace(0, 1, 50)
    outputs = np.array([y + 1, y - 2, 40 * y + 9])[..., None]
    weights = greedy_weights(outputs, Rows(y[:, None], y, np.arange(50)))
    np.testing.assert_allclose(weights, [2 / 3, 1 / 3, 0], atol=0.04)


def test_inner_folds_keep_groups_whole():
    """Within a group the nearest neighbour is perfect, and across groups it is useless."""
    rng, groups = np.random.default_rng(0), np.arange(200) // 4
    x = rng.normal(size=(50, 8))[groups]
    rows = Rows(x, x[:, 0] + rng.normal(0, 0.5, 50)[groups], groups)
    members = {"knn": Member("knn", {"n_neighbors": 1}), "ridge": Member("ridge")}
    assert fit_recipe(Recipe(members), rows, 0).choices["weights"]["ridge"] > 0.7


@pytest.mark.parametrize("method", ["grid", "tpe", "evolution", "random"])
def test_a_search_closes_in_on_the_best_setting(method):
    def losses(trials):
        return [abs(np.log10(trial.settings.get("alpha", 1e6)) + 1) for trial in trials]

    best, trials = Search(method, trials=30).tune({"ridge": Member("ridge")}, losses, 0)
    assert losses([best["ridge"]])[0] < 0.3
    assert trials["ridge"] == (7 if method == "grid" else 30)


def test_a_search_stops_when_its_time_is_up(monkeypatch):
    clock = [0]
    monkeypatch.setattr("matdl.tabular.search.time.monotonic", lambda: clock[0])

    def losses(trials):
        clock[0] += 4
        return [1.0]

    assert Search("random", 100, 10).tune({"ridge": Member("ridge")}, losses, 0)[1]["ridge"] == 3


def test_intervals_cover_and_widen_with_the_error():
    rng = np.random.default_rng(0)
    said, distance = rng.uniform(1, 10, (2, 6000))
    true = said + rng.normal(0, 0.1 * said)
    intervals = Intervals.fit(true[:1000], said[:1000], distance[:1000], np.arange(1000))
    half = intervals.half_width(said, distance)
    assert np.mean(np.abs(true - said)[1000:] <= half[1000:]) == pytest.approx(0.9, abs=0.02)
    assert half[said > 8].mean() > 1.7 * half[said < 3].mean()


def test_scores_by_hand():
    scores = regression_scores(np.array([1.0, 2, 4, 5]), np.array([2.0, 2, 4, 3]), 2)
    expected = {"r2": 0.5, "mse": 1.25, "mae": 0.75, "mape": 35, "max_error": 2, "press": 5}
    expected |= {"adjusted_r2": 0.25, "gcv": 5, "bic": 4 * np.log(1.25) + 2 * np.log(4)}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    floor = repeatability(np.array([1.0, 3, 5, 5, 8, 12, 99]), np.arange(7) // 2, False)
    assert floor["sd"] == pytest.approx((10 / 3) ** 0.5)


def test_the_three_rankings_can_differ():
    board = pd.DataFrame({"mae": [1, 1.1, 1.2], "rmse": [9, 2, 2.1], "max_error": [30, 9, 3]})
    first = {by: ranked(board, by, list(board)).index[0] for by in ("mae", "mean_rank", "topsis")}
    assert first == {"mae": 0, "mean_rank": 1, "topsis": 2}
