import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from matdl.validation.domain import DomainCheck
from matdl.validation.metrics import class_scores, spread_over_groups


def test_scores_agree_with_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(0, 3, (2, 60))
    scores = class_scores(true, predicted, "abcd")
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(true, predicted)
    )
    for i, name in enumerate("abc"):
        for key in ("accuracy", "precision", "recall"):
            expected = getattr(metrics, f"{key}_score")(true == i, predicted == i)
            assert scores["per_class"][name][key] == pytest.approx(expected)
    assert scores["per_class"]["d"]["precision"] is None


def test_the_interval_counts_groups_and_not_their_repeats():
    right, groups = np.repeat(np.arange(8) < 6, 10), np.repeat(list("abcdefgh"), 10)
    expected = binomtest(6, 8).proportion_ci(method="wilson")
    assert spread_over_groups(right, groups)["interval_95"] == pytest.approx(expected)


def test_the_domain_accepts_new_items_of_its_kind_and_rejects_others():
    rng = np.random.default_rng(0)
    scales = np.geomspace(0.05, 5, 30)

    def items(count, shift=0.0):
        return [
            scales * (rng.normal(size=(20, 30)) + rng.normal(0, 0.5, 30)) + shift
            for _ in range(count)
        ]

    check = DomainCheck.fit(items(20))
    assert np.mean([check.distance(item) <= 1 for item in items(100)]) > 0.9
    assert all(check.distance(item) > 1 for item in items(20, shift=1.5))
