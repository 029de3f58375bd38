"""`Quantile`: its formula, what it covers, whom it follows, and the ways to train with it."""

import copy
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import dataset, native, predictor, robust, wrapper
from scipy.stats import norm
from sklearn.base import clone
from sklearn.metrics import mean_pinball_loss

from boosthuber import Quantile
from boosthuber.cli import main

# From x, a standard normal and a uniform.
LABELS = {
    "normal": lambda x, noise, u: 1000 + 10 * x + noise,
    "log-normal": lambda x, noise, u: np.exp(x + 1.5 * noise),
    "Pareto": lambda x, noise, u: (1 + x) * u ** (-1 / 1.3),
    "mostly zero": lambda x, noise, u: np.exp(4 + 0.7 * noise) * (u < 0.4 * x),
    "far group": lambda x, noise, u: noise + 200 * (x > 0.95),
    "second mode": lambda x, noise, u: 100 + 20 * x + 5 * noise + 200 * (u < 0.25),
}


def table(name="normal", rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 2)).round(2)  # so that no bin straddles the edge of the far group
    return X, LABELS[name](X[:, 0], rng.normal(size=rows), rng.random(rows))


def miss(predict, level, scale=1.0):
    """The MAE against the true quantile of the normal table."""
    X, _ = table(seed=1)
    return np.abs(predict(X) / scale - (1000 + 10 * X[:, 0] + norm.ppf(level))).mean()


def built_in(booster, level):
    if booster == "lightgbm":
        return wrapper(booster, "quantile", alpha=level)
    return wrapper(booster, "reg:quantileerror", quantile_alpha=level)


def test_gradient_is_the_slope_of_the_loss_and_tends_to_the_pinball():
    r = np.r_[np.random.default_rng(0).normal(size=201), 1e4, -1e4]
    objective, step = Quantile(0.9), 1e-4
    below, above = (objective.loss(0 * r, r + side * step) for side in (-1, 1))
    gradient, hessian = objective.gradient_hessian(0 * r, r)
    assert_allclose(gradient, (above - below) / (2 * step), atol=2e-3)
    assert_allclose(objective.loss(0 * r, r)[-2:], [1e3, 9e3], rtol=1e-3)
    assert objective.loss(0 * r, r).min() > -1e-12
    assert (hessian > 0).all()


def test_whole_weights_equal_repeated_rows():
    rng = np.random.default_rng(0)
    y, predictions, weights = *rng.normal(size=(2, 2000)), rng.integers(0, 4, 2000)
    weighted = Quantile(0.2).gradient_hessian(y, predictions, weights)
    repeated = Quantile(0.2).gradient_hessian(y.repeat(weights), predictions.repeat(weights))
    sums = [np.bincount(np.arange(2000).repeat(weights), each, 2000) for each in repeated]
    assert_allclose(weighted, sums, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("level", [0, 1, 90, np.nan, "0.9", True])
def test_bad_level(level):
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        Quantile(level)


def test_copies_keep_the_level():
    objective = Quantile(0.9, fit_intercept=False)
    assert repr(objective) == "Quantile(0.9, fit_intercept=False)"
    for other in (
        pickle.loads(pickle.dumps(objective)),
        copy.deepcopy(objective),
        clone(objective),
    ):
        assert other == objective != Quantile(0.8, fit_intercept=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", LABELS)
def test_real_labels_keep_their_say(booster, name):
    (X, y), (new, labels) = table(name, 8000), table(name, 8000, seed=1)
    ours, theirs = (
        model.fit(X, y).predict(new)
        for model in (wrapper(booster, Quantile(0.9)), built_in(booster, 0.9))
    )
    losses = [mean_pinball_loss(labels, each, alpha=0.9) for each in (ours, theirs)]
    assert losses[0] < 1.1 * losses[1]
    assert np.mean(labels <= ours) == pytest.approx(0.9, abs=0.06 if "mode" in name else 0.025)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.05, 0.95])
@pytest.mark.parametrize("fault", ["code", "slip", "shift"])
def test_faults_lose_their_say(booster, level, fault):
    X, y = table()
    side = np.sign(level - 0.5)
    y[::16] = {"code": side * 99999, "slip": y[::16] * 10**side, "shift": y[::16] + 40 * side}[
        fault
    ]
    assert miss(wrapper(booster, Quantile(level)).fit(X, y).predict, level) < 0.5


def test_faults_that_only_the_residuals_show():
    X, y = table()
    y[::32] += 12
    assert miss(wrapper("xgboost", Quantile(0.95)).fit(X, y).predict, 0.95) < 0.5


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_any_units_and_native_training(booster, scale):
    X, y = table()
    model = native(booster, Quantile(0.9), dataset(booster, X, y * scale))
    assert miss(predictor(model), 0.9, scale) < 0.35


def test_weights_set_the_quantile(booster):
    X, y = table()
    low = np.arange(len(y)) % 2 == 0
    model = wrapper(booster, Quantile(0.9)).fit(X, y + 3 * ~low, sample_weight=1.0 * low)
    assert miss(model.predict, 0.9) < 0.4


def test_monotone_constraints(booster):
    (X, y), line = table(), np.c_[np.linspace(0, 1, 500), np.full(500, 0.5)]
    model = wrapper(booster, Quantile(0.9), monotone_constraints=(1, 0)).fit(X, y)
    assert np.diff(model.predict(line)).min() >= 0
    assert miss(model.predict, 0.9) < 0.35


def test_linear_trees():
    model = wrapper("lightgbm", Quantile(0.9), linear_tree=True, num_leaves=4).fit(*table())
    assert miss(model.predict, 0.9) < 0.25


def test_metrics_are_least_at_the_quantile_despite_faults():
    y, guesses = np.random.default_rng(0).normal(50, 1, 4000), np.linspace(50, 53, 31)
    y[::20], y[1::20] = 9999, y[1::20] * 100
    ours = [Quantile(0.9).xgboost_metric()(y, np.full(4000, guess)) for guess in guesses]
    assert guesses[np.argmin(ours)] == pytest.approx(50 + norm.ppf(0.9), abs=0.15)
    own, scaled = (
        Quantile(0.9).lightgbm_metric()(y[2::20] * unit, np.full(200, 50 * unit))
        for unit in (1, 1e-6)
    )
    assert scaled == ("robust_pinball", pytest.approx(own[1], rel=1e-4), False)


def test_the_estimator_takes_it_as_its_loss(booster):
    X, y = table()
    model = robust(booster, loss=Quantile(0.9)).fit(X, y)
    assert miss(model.predict, 0.9) < 0.3
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"Quantile\(0.9\) contradicts target='mean'"):
        model.set_params(target="mean").fit(X, y)


@pytest.mark.slow
def test_compare_with_a_quantile_as_its_goal(tmp_path, capsys):
    path = tmp_path / "stock.csv"
    np.savetxt(path, np.column_stack(table(rows=1500)), delimiter=",", header="a,b,y", comments="")
    options = "--target y --boosters lightgbm --corruptions slips --repeats 1 --jobs 1 --json"
    report = tmp_path / "report.html"
    assert (
        main(["compare", str(path), "--goal", "0.9", "--report", str(report), *options.split()])
        == 0
    )
    records = json.loads(capsys.readouterr().out)
    spoiled = {each["method"]: each for each in records if each["corruption"] == "slips"}
    assert spoiled["Quantile(0.9)"]["pinball"] < spoiled["quantile"]["pinball"] / 2
    assert spoiled["Quantile(0.9)"]["coverage"] == pytest.approx(0.9, abs=0.07)
    assert "for a goal of 90%" in report.read_text("utf-8")
    assert main(["compare", str(path), "--goal", "90", *options.split()]) == 2
    assert "such as 0.9" in capsys.readouterr().err
