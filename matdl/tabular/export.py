"""Fitted estimators as plain forms. A classifier's form gives its probabilities."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, neighbors, svm, tree
from sklearn.base import is_classifier

from matdl.predictors.tables.forms import (
    Affine,
    Apply,
    Chain,
    Combination,
    Form,
    KernelExpansion,
    Neighbours,
    Trees,
)
from matdl.tabular.base import rescaling
from matdl.validation.distances import Matrix


class _Tree(NamedTuple):
    """By node. A leaf's left child is -1, and ``values`` is (nodes, outputs)."""

    left: Matrix
    right: Matrix
    feature: Matrix
    threshold: Matrix
    values: Matrix


def export(model: Any, x: Matrix, y: Matrix) -> Form:
    """``model`` was fitted to ``x`` and ``y``."""
    match model:
        case _ if hasattr(model, "form_"):
            form: Form = model.form_
            return form
        case tree.BaseDecisionTree():
            return _forest([model], 1)
        case _ if isinstance(model, _FORESTS):
            return _forest(model.estimators_, 1 / len(model.estimators_))
        case ensemble.AdaBoostRegressor() | ensemble.AdaBoostClassifier():
            return _adaboost(model, x, y)
        case ensemble.GradientBoostingRegressor() | ensemble.GradientBoostingClassifier():
            return _gradient_boosting(model, x, y)
        case neighbors.KNeighborsRegressor() | neighbors.KNeighborsClassifier():
            values = np.eye(len(model.classes_))[y] if is_classifier(model) else y[:, None]
            return Neighbours(x, values, model.n_neighbors, model.weights == "distance")
        case svm.SVR():
            scales = np.full(x.shape[1], (2 * model.gamma) ** -0.5)
            centres = model.support_vectors_ / scales
            bumps = KernelExpansion("gaussian", scales, centres, model.dual_coef_.T)
            return Chain([bumps, rescaling(1, model.intercept_)])
        case _ if hasattr(model, "get_booster"):
            return _xgboost(model, x)
    weights = np.atleast_2d(model.coef_).T
    return _linked(model, Affine(weights, np.atleast_1d(model.intercept_).astype(float)))


_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)


def side_by_side(forms: Sequence[Form]) -> Form:
    """Forms of one output each, as the outputs of one."""
    places = np.eye(len(forms))
    parts: list[Form] = [
        Chain([form, Affine(place[None], 0 * place)])
        for form, place in zip(forms, places, strict=True)
    ]
    return forms[0] if len(forms) == 1 else Combination(parts, np.ones(len(forms)))


def _linked(model: Any, scores: Form) -> Form:
    """From scores to probabilities. With two classes there is one score: the log odds."""
    if not is_classifier(model):
        return scores
    widen = [Affine(np.array([[0.0, 1.0]]), np.zeros(2))] if len(model.classes_) == 2 else []
    return Chain([scores, *widen, Apply("softmax")])


def _joined(trees: Iterable[_Tree]) -> Trees:
    roots, features, thresholds, children, leaves = [], [], [], [], []
    node_count = leaf_count = 0
    for own in trees:
        splits = own.left >= 0
        places = np.where(
            splits, node_count + np.cumsum(splits) - 1, ~(leaf_count + np.cumsum(~splits) - 1)
        ).astype(np.int32)
        roots.append(places[0])
        features.append(own.feature[splits].astype(np.int32))
        thresholds.append(own.threshold[splits])
        children.append(np.c_[places[own.left[splits]], places[own.right[splits]]])
        leaves.append(own.values[~splits].astype(np.float32))
        node_count, leaf_count = node_count + len(features[-1]), leaf_count + len(leaves[-1])
    return Trees(np.array(roots), *map(np.concatenate, (features, thresholds, children, leaves)))


def _just_below(thresholds: Matrix) -> Matrix:
    return np.nextafter(thresholds, np.float32(-np.inf))


def _forest(models: Iterable[Any], weight: float) -> Trees:
    def plain(nodes: Any) -> _Tree:
        # Rounded down, a threshold parts float32 inputs exactly as before.
        rounded = nodes.threshold.astype(np.float32)
        threshold = np.where(rounded > nodes.threshold, _just_below(rounded), rounded)
        values = weight * nodes.value[:, 0]
        return _Tree(nodes.children_left, nodes.children_right, nodes.feature, threshold, values)

    return _joined(plain(model.tree_) for model in models)


def _adaboost(model: Any, x: Matrix, y: Matrix) -> Form:
    parts = [export(part, x, y) for part in model.estimators_]
    weights = model.estimator_weights_[: len(parts)]
    if not is_classifier(model):
        return Combination(parts, weights, median=True)
    # SAMME: a vote counts 1 for its class and -1 / (K - 1) for the others.
    classes = len(model.classes_)
    votes: list[Form] = [Chain([part, Apply("vote")]) for part in parts]
    shares = weights / weights.sum() * classes / (classes - 1) ** 2
    return Chain([Combination(votes, shares), Apply("softmax")])


def _gradient_boosting(model: Any, x: Matrix, y: Matrix) -> Form:
    stages = side_by_side([_forest(own, model.learning_rate) for own in model.estimators_.T])
    if isinstance(model.init_, _FORESTS):
        return Combination([export(model.init_, x, y), stages], np.ones(2))
    scores = model.decision_function(x[:1]) if is_classifier(model) else model.predict(x[:1])
    return _linked(model, _with_intercept(stages, x, scores))


def _xgboost(model: Any, x: Matrix) -> Form:
    saved = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    by_output: dict[int, list[_Tree]] = {}
    for output, own in zip(saved["tree_info"], saved["trees"], strict=True):
        # A leaf's condition is its value. A row goes left if it is strictly below.
        conditions = np.array(own["split_conditions"], np.float32)
        links = (np.array(own[key]) for key in ("left_children", "right_children", "split_indices"))
        plain = _Tree._make([*links, _just_below(conditions), conditions[:, None]])
        by_output.setdefault(output, []).append(plain)
    stages = side_by_side([_joined(by_output[output]) for output in sorted(by_output)])
    return _linked(model, _with_intercept(stages, x, model.predict(x[:1], output_margin=True)))


def _with_intercept(stages: Form, x: Matrix, first_scores: Matrix) -> Form:
    """A booster's starting score is whatever its trees leave of its score for the first row."""
    intercept = np.ravel(first_scores) - stages(x[:1])[0]
    return Chain([stages, rescaling(np.ones_like(intercept), intercept)])
