import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from scipy.optimize import approx_fprime
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor as Reference
from sklearn.gaussian_process import kernels
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import ROOT, lab_table

import matdl
from matdl.networks.dense import ACTIVATIONS, DenseNetworks
from matdl.predictors.tables.forms import Dense
from matdl.tabular.augmenting import Rows
from matdl.tabular.catalogue import MODELS, Size, candidates
from matdl.tabular.export import export
from matdl.tabular.gaussian_process import GaussianProcessRegressor
from matdl.tabular.members import Member, Treatment, build, fit_member
from matdl.tabular.rbf_network import RBFNetworkRegressor

X, Y = make_friedman1(200, 5, noise=0.3, random_state=0)
NEW, TRUTH = make_friedman1(200, 5, random_state=1)
SMALL_MLP = {"hidden": 16, "epochs": 30, "restarts": 1, "learning_rate": 0.05}


@parametrize_with_checks(
    [
        matdl.BayesianMLPRegressor(4, 10, 2),
        matdl.MLPRegressor(**SMALL_MLP),
        matdl.MLPClassifier(**SMALL_MLP),
        matdl.TableRegressor(settings={"candidates": ["ridge", "decision_tree"]}),
        matdl.TableClassifier("ridge"),
        GaussianProcessRegressor(iterations=5),
        RBFNetworkRegressor(),
    ]
)
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


def classes_of(values, count):
    return np.searchsorted(np.quantile(Y, np.arange(1, count) / count), values)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", [name for name in MODELS if not MODELS[name].on_lightning])
def test_each_form_predicts_as_its_library(name, classes):
    estimator = build(Member(name), Size(len(X), 5, classes))
    y = classes_of(Y, classes) if classes else Y
    # Rounded inputs fall on the trees' thresholds.
    x, new = X.round(1), np.r_[NEW, NEW.round(1) + 0.05] if name != "knn" else NEW
    form = export(estimator.fit(x, y), x, y)
    expected = estimator.predict_proba(new) if is_classifier(estimator) else estimator.predict(new)
    np.testing.assert_allclose(form(new), expected.reshape(len(new), -1), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_dense_form_predicts_as_torch(activation):
    generator = torch.Generator().manual_seed(0)
    networks = DenseNetworks(3, [5, 7, 4, 2], activation, 0.5, 0.5, generator).eval()
    outputs = networks(torch.tensor(NEW * 9 - 4, dtype=torch.float32).expand(3, -1, -1))
    form = Dense([layer.numpy() for layer in networks.layers()], activation)
    np.testing.assert_allclose(form(NEW * 9 - 4), outputs.detach().mean(0), atol=1e-5)
    outputs.sum().backward()
    assert all(weights.grad.abs().sum() > 0 for weights in networks.parameters())


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_values_and_classes(name):
    settings = {"restarts": 1} if MODELS[name].on_lightning else {}
    member, groups = Member(name, settings), np.arange(len(X))
    values = fit_member(member, Rows(X, Y, groups), Treatment(), 0).form(NEW)[:, 0]
    assert np.square(values - TRUTH).mean() < 0.55 * TRUTH.var()
    # The middle class of three is absent from training.
    shares = fit_member(member, Rows(X, 2 * classes_of(Y, 2), groups, 3), Treatment(), 0).form(NEW)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert not shares[:, 1].any()
    assert np.mean(shares.argmax(axis=1) == 2 * classes_of(TRUTH, 2)) > 0.7


@pytest.mark.parametrize(
    "config",
    [own for own in sorted((ROOT / "conf/model").iterdir()) if own.stem in MODELS],
    ids=str,
)
def test_each_config_offers_settings_that_its_model_has(config):
    name, *keys = yaml.safe_load(config.read_text()).items()
    known = build(Member(name[1]), Size(100, 5, 0)).get_params()
    assert {key for key, _ in keys} | set(MODELS[name[1]].space) <= set(known)


def test_costly_models_drop_out():
    assert "gaussian_process" in candidates(Size(1000, 20, 0))
    assert set(candidates(Size(50_000, 20, 0))) == {"ridge", "extra_trees", "xgboost", "mlp"}


@pytest.mark.parametrize(
    "setting", [{"l1": 0.05}, {"l2": 0.3}, {"dropout": 0.8}, {"input_noise": 2.0}], ids=str
)
@pytest.mark.parametrize("optimiser", ["adam", "rprop"])
def test_each_regulariser_loosens_the_fit(optimiser, setting):
    common = {"hidden": 16, "epochs": 60, "restarts": 1, "optimiser": optimiser}
    free, held = (matdl.MLPRegressor(**common, **own).fit(X, Y) for own in ({}, setting))
    assert free.score(X, Y) > max(0.7, held.score(X, Y) + 0.03)


@pytest.mark.parametrize("kernel", ["matern", "gaussian"])
def test_the_gaussian_process_has_the_textbook_evidence(kernel):
    x, y = X[:40], (Y[:40, None] - Y.mean()) / Y.std()
    scales, logs = [0.5, 1, 2, 3, 4], np.log([0.5, 1, 2, 3, 4, 1.5, 0.1, 0.2])
    shape = kernels.Matern(scales) if kernel == "matern" else kernels.RBF(scales)
    reference = Reference(1.5 * shape + kernels.WhiteKernel(0.3), optimizer=None).fit(x, y)
    cost = GaussianProcessRegressor(kernel).evidence_cost
    evidence = -cost(logs, x, y, np.eye(40, dtype=bool))[0] - 20 * np.log(2 * np.pi)
    assert evidence == pytest.approx(reference.log_marginal_likelihood_value_)
    pairs = np.arange(40)[:, None] // 2 == np.arange(40) // 2
    numeric = approx_fprime(logs, lambda own: cost(own, x, y, pairs)[0], 1e-6)
    np.testing.assert_allclose(cost(logs, x, y, pairs)[1], numeric, atol=1e-3)


def test_a_frame_may_hold_text_and_gaps_and_degree_two_finds_a_parabola():
    learn, new = lab_table(), lab_table(seed=1)
    learn["load"] = learn["load"].astype(str).where(learn.index != 3, "n/a")
    inputs, scores = ["Heat (°C)", "load", "noise", "cooling"], []
    for degree in (1, 2):
        model = matdl.TableRegressor("linear", degree=degree).fit(learn[inputs], learn.iloc[:, -1])
        scores.append(model.score(new[inputs], new.iloc[:, -1]))
    assert scores[0] < 0.9 < 0.97 < scores[1]
    np.testing.assert_allclose(model.predict(new[inputs[::-1]]), model.predict(new[inputs]))
    assert np.isfinite(model.predict(pd.DataFrame([[500, 5, 0, "oil"]], columns=inputs)))
