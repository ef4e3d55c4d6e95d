import baselines
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from support import shared

from matdl import BayesianMLPRegressor
from matdl.networks import symmetric
from matdl.networks.tanh_stack import TanhStack
from matdl.training.evidence import EvidenceTraining
from matdl.training.solo import run_steps


def network(w, x, hidden):
    for number, width in enumerate([*hidden, 1]):
        size = (x.shape[1] + 1) * width
        layer, w = w[:size].reshape(-1, width), w[size:]
        x = x @ layer[:-1] + layer[-1]
        x = x.tanh() if number < len(hidden) else x
    return x[:, 0]


def linearised(w, x, hidden):
    return network(w, x, hidden), torch.func.jacrev(network)(w, x, hidden)


def by_the_equations(w, x, y, hidden, epochs):
    eye, mu = torch.eye(len(w), dtype=w.dtype), 0.005
    output, jacobian = linearised(w, x, hidden)
    error = output - y
    alpha = len(w) / (2 * w @ w)
    beta = (len(y) - len(w)) / (2 * error @ error) if len(y) > len(w) else 1.0
    for _ in range(epochs):
        while True:
            matrix = beta * jacobian.T @ jacobian + (alpha + mu) * eye
            trial = w - torch.linalg.solve(matrix, beta * jacobian.T @ error + alpha * w)
            miss = network(trial, x, hidden) - y
            if beta * miss @ miss + alpha * trial @ trial < beta * error @ error + alpha * w @ w:
                break
            mu *= 10
        w, mu, error, jacobian = trial, mu / 10, miss, linearised(trial, x, hidden)[1]
        gamma = len(w) - alpha * (beta * jacobian.T @ jacobian + alpha * eye).inverse().trace()
        alpha, beta = gamma / (2 * w @ w), (len(y) - gamma) / (2 * error @ error)
    return w, gamma


@pytest.mark.parametrize("small", [0, 1000], ids=["as on a GPU", "CPU kernels"])
@pytest.mark.parametrize(("rows", "hidden"), [(60, [4]), (25, [6]), (70, [4, 3]), (30, [5, 4])])
def test_training_follows_the_equations(monkeypatch, small, rows, hidden):
    monkeypatch.setattr(symmetric, "SMALL", small)
    x, y = (torch.tensor(own) for own in make_friedman1(rows, 5, noise=0.5, random_state=0))
    x, y = 2 * x - 1, (y - 15) / 12
    stack = TanhStack(5, hidden)
    starts = stack.nguyen_widrow(3, torch.Generator().manual_seed(0))
    training = EvidenceTraining(stack, starts, x, y)
    run_steps(training, 5, "cpu")
    for number, start in enumerate(starts):
        weights, gamma = by_the_equations(start, x, y, hidden, 5)
        torch.testing.assert_close(training.weights[number], weights, atol=1e-7, rtol=1e-6)
        torch.testing.assert_close(training.gamma[number], gamma, atol=1e-7, rtol=1e-6)


@given(st.integers(1, 70), st.integers(1, 20))
def test_the_kernels_agree_with_lapack_at_every_size(size, width):
    generator = torch.Generator().manual_seed(size)
    a, b = torch.randn(2, 3, size, width, dtype=torch.float64, generator=generator)
    total = torch.full((3, size, size), torch.nan, dtype=torch.float64)
    symmetric.sum_row_products(total, [(a[0], b), (a, b)])
    shifts, right = torch.tensor([0.5, 1, 2], dtype=torch.float64), a[:, :, 0]
    shifted = (a[0] @ a[0].T + a @ a.mT) * (b @ b.mT) + shifts[:, None, None] * torch.eye(size)
    solution = symmetric.solve(total, torch.arange(3), shifts, right)
    torch.testing.assert_close(solution, torch.linalg.solve(shifted, right[..., None])[..., 0])
    traces = shifted.inverse().diagonal(dim1=1, dim2=2).sum(dim=1)
    torch.testing.assert_close(symmetric.inverse_trace(total, shifts), traces)


def test_the_deviation_of_one_start_is_the_papers():
    x, y = make_friedman1(50, 5, noise=0.5, random_state=0)
    model = BayesianMLPRegressor(3, 20, 1).fit(x, y)
    scaled = torch.tensor(2 * (x - x.min(axis=0)) / np.ptp(x, axis=0) - 1)
    jacobian = linearised(torch.tensor(model.weights_[0]), scaled, [3])[1].numpy()
    (alpha,), (beta,) = model.alpha_, model.beta_
    hessian = 2 * (beta * jacobian.T @ jacobian + alpha * np.eye(model.n_weights_))
    variance = 1 / (2 * beta) + np.diag(jacobian @ np.linalg.solve(hessian, jacobian.T))
    deviation = model.predict(x, return_std=True)[1]
    np.testing.assert_allclose(deviation, np.sqrt(variance) * np.ptp(y) / 2)


def test_collapsed_starts_are_left_out(monkeypatch):
    train = EvidenceTraining.on_train_start

    def with_runaway_decay(self):
        self.alpha[0] = 1e9
        train(self)

    monkeypatch.setattr(EvidenceTraining, "on_train_start", with_runaway_decay)
    x, y = make_friedman1(60, 5, random_state=0)
    model = BayesianMLPRegressor(4, 30, 3).fit(x, y)
    assert model.collapsed_.tolist() == [True, False, False]
    np.testing.assert_allclose(model.predict(x), model.predict_each(x)[1:].mean(axis=0))
    assert model.effective_weights_ == pytest.approx(model.gamma_[1:].mean())


def test_it_is_as_accurate_as_the_yardstick_and_its_deviation_is_honest():
    learn, test = (
        np.loadtxt(shared(f"reference/bayesian_mlp/friedman_{part}.csv"), delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    x, y = learn[:, :5], learn[:, 5]
    mean, deviation = BayesianMLPRegressor(restarts=20).fit(x, y).predict(test[:, :5], True)
    plain = [baselines.bayesian_mlp(x, y, seed=seed)(test[:, :5]) for seed in range(5)]
    assert np.square(mean - test[:, 5]).mean() < np.median(np.square(plain - test[:, 5]).mean(1))
    assert 0.85 < np.mean(np.abs(mean - test[:, 5]) < 1.645 * deviation) < 0.97
