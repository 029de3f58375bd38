"""Inputs on which other robust objectives fail, through both boosters with default settings."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import ALL, L1, XGBOOST_VERSION, error, features, standard, wrapper

from boosthuber import AutoRobust, Cauchy, Huber, LogCosh, PseudoHuber, Tukey

MAIN = [Huber(), AutoRobust()]
main_objectives = pytest.mark.parametrize("objective", MAIN, ids=repr)
ADAPTIVE = [*(kind() for kind in ALL), Huber(alpha=0.9)]
adaptive_objectives = pytest.mark.parametrize("objective", ADAPTIVE, ids=repr)
TEXTBOOK = [Huber(hessian=mode) for mode in ("constant", "irls", "exact")]


@cache
def standard_error(booster, objective, scale=1.0, shift=0.0, seed=1, **params):
    model = wrapper(booster, objective, **params).fit(*standard(scale, shift, seed=seed))
    return error(model.predict, scale, shift)


def tiny_slack(booster, objective, scale):
    """Before XGBoost 3.5, tiny labels cost the regularisers, on which AutoRobust leans most."""
    has_bar = booster == "xgboost" and XGBOOST_VERSION < (3, 5)
    return 1.4 if has_bar and scale < 1 and objective == AutoRobust() else None


def corner(booster, objective, inside, outside):
    """Return the predictions well inside and well outside the corner x0 > 0.95."""
    X, new = features(), features(seed=2)
    predictions = (
        wrapper(booster, objective).fit(X, np.where(X[:, 0] > 0.95, inside, outside)).predict(new)
    )
    return predictions[new[:, 0] > 0.96], predictions[new[:, 0] < 0.94]


@pytest.mark.parametrize("kind", ALL)
def test_standard_problem(booster, kind):
    assert standard_error(booster, kind()) <= 0.15


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(("scale", "shift"), [(1e4, 0), (1e-5, 0), (1, 1e5), (5e4, 3e5)])
def test_units_and_offset(booster, kind, scale, shift):
    # Tiny labels cost XGBoost its regularisers, which the smooth losses feel most.
    slack = 1.15 if scale >= 1 else 1.35 if kind in (PseudoHuber, LogCosh) else 1.25
    slack = tiny_slack(booster, kind(), scale) or slack
    assert standard_error(booster, kind(), scale, shift) <= slack * standard_error(booster, kind())


@main_objectives
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-3, 0), (1e-4, -0.01), (1e10, -1e12)])
def test_extreme_units(booster, objective, scale, shift):
    slack = tiny_slack(booster, objective, scale) or 1.25
    assert standard_error(booster, objective, scale, shift) <= slack * standard_error(
        booster, objective
    )


@pytest.mark.parametrize("objective", [*MAIN, Huber(delta=1)], ids=repr)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"reg_lambda": 10},
        {"learning_rate": 0.01},
        {"subsample": 0.5, "colsample_bytree": 0.75},
        {"max_depth": 3},
    ],
    ids=str,
)
def test_start_under_ordinary_settings(booster, objective, params):
    if booster == "lightgbm" and "subsample" in params:
        params = {**params, "subsample_freq": 1}
    # Three tables, since a few outliers that lie close together can swing a single fit.
    shifted, plain = (
        np.median(
            [standard_error(booster, objective, 1, shift, seed, **params) for seed in (1, 3, 4)]
        )
        for shift in (1e5, 0)
    )
    assert shifted <= 1.15 * plain


@pytest.mark.parametrize("objective", [*ADAPTIVE, *TEXTBOOK, Huber(delta=1)], ids=repr)
def test_constant_labels(booster, objective):
    model = wrapper(booster, objective).fit(features(), np.full(4000, 42.0))
    assert_allclose(model.predict(features(seed=2)), 42, atol=1e-3)


@adaptive_objectives
def test_three_rows_do_not_explode(objective):
    X = np.array([[0], [1], [2]])
    low, middle, high = wrapper("xgboost", objective).fit(X, [50, 200, 900]).predict(X)
    assert 50 - 1e-3 <= low <= middle <= high <= 900
    assert middle == pytest.approx(200, abs=20)


@pytest.mark.parametrize("objective", [*ADAPTIVE, *TEXTBOOK], ids=repr)
def test_delta_does_not_collapse_on_exact_groups(booster, objective):
    X, y = np.repeat([[0], [1], [2]], 40, axis=0), np.repeat([0, 2, 120], 40)
    assert_allclose(wrapper(booster, objective).fit(X, y).predict(X[::40]), [0, 2, 120], atol=0.5)


@pytest.mark.parametrize("objective", [*ADAPTIVE, *TEXTBOOK], ids=repr)
def test_delta_does_not_collapse_on_zeros(booster, objective):
    inside, outside = corner(booster, objective, np.random.default_rng(0).normal(100, 1, 4000), 0)
    assert np.abs(inside - 100).mean() < 5
    assert np.abs(outside).mean() < 0.05


@adaptive_objectives
def test_far_group_is_learned(booster, objective):
    noise = np.random.default_rng(0).normal(size=4000)
    inside, outside = corner(booster, objective, 500 + noise, noise)
    assert np.abs(inside - 500).mean() < 25
    assert np.abs(outside).mean() < 0.5


@main_objectives
@pytest.mark.parametrize(("rows", "members"), [(400, 50), (4000, 100), (4000, 1200)])
def test_far_group_of_any_size_among_outliers(booster, objective, rows, members):
    rng, X = np.random.default_rng(0), features(rows)
    X[:, 0] = np.arange(rows) < members
    y = rng.normal(500 * X[:, 0] + X[:, 1])
    y[::10] += rng.uniform(20, 900, rows // 10)
    predictions = wrapper(booster, objective).fit(X, y).predict(X)
    assert np.median(predictions[:members]) == pytest.approx(500, abs=10)
    assert np.median(np.abs(predictions - X[:, 1])[members:]) < (1.5 if rows == 400 else 1)


@adaptive_objectives
def test_wild_label(booster, objective):
    X, y = standard()
    y[-1] = 1e9
    model = wrapper(booster, objective).fit(X, y)
    assert error(model.predict) <= 1.2 * standard_error(booster, objective)


def test_lone_outliers_do_not_speed_up_without_regularisers():
    free = standard_error("xgboost", Huber(), reg_lambda=0)
    assert free <= 1.25 * standard_error("xgboost", Huber())


def test_weights_set_the_fit(booster):
    X, y = np.repeat([[0], [1]], 100, axis=0), np.tile([0, 10], 100) + np.repeat([0, 50], 100)
    model = wrapper(booster, Huber(delta=100)).fit(X, y, sample_weight=np.tile([9, 1], 100))
    assert_allclose(model.predict(X[::100]), [1, 51], atol=0.01)


@pytest.mark.parametrize("objective", [*MAIN, Huber(alpha=0.9), Tukey()], ids=repr)
def test_rows_without_weight_have_no_influence(booster, objective):
    X, y = standard(shift=1000)
    weights = (np.arange(4000) % 3 == 0).astype(float)
    fits = [
        wrapper(booster, objective).fit(X, np.where(weights, y, absurd), sample_weight=weights)
        for absurd in (0, -1e15)
    ]
    assert_allclose(fits[0].predict(X), fits[1].predict(X))
    assert error(fits[1].predict, shift=1000) < 0.35


@pytest.mark.parametrize("objective", [Tukey(), Cauchy(), AutoRobust()], ids=repr)
def test_noise_that_grows_with_the_level(booster, objective):
    X, new = features(), features(seed=2)
    y = np.exp(3 * X[:, 0] + X[:, 1]) * np.random.default_rng(0).normal(1, 0.1, 4000)
    errors = [
        np.abs(
            wrapper(booster, o).fit(X, y).predict(new) - np.exp(3 * new[:, 0] + new[:, 1])
        ).mean()
        for o in (objective, None)
    ]
    assert errors[0] < 1.25 * errors[1]


def test_auto_robust_ignores_a_large_one_sided_shift(booster):
    X, y = standard()
    y[:1200] = y[:1200] + np.random.default_rng(0).uniform(10, 25, 1200)
    prescient = error(wrapper(booster).fit(X[1200:], y[1200:]).predict)
    assert error(wrapper(booster, AutoRobust()).fit(X, y).predict) < 1.3 * prescient
    assert error(wrapper(booster, Huber(alpha=0.6)).fit(X, y).predict) > 2 * prescient


def rare_categories(booster, objective, seed):
    """Return the MAE on ten common categories near 100, and thirty rare ones at any level."""
    rng = np.random.default_rng(seed)
    codes = np.arange(40).repeat(np.r_[np.full(10, 300), rng.integers(5, 31, 30)])
    levels = np.r_[rng.normal(100, 10, 10), 100 * np.exp(1.5 * rng.normal(size=30))]
    (X, y), (new, labels) = (
        (
            pd.DataFrame({"kind": pd.Categorical(codes), "x": rng.random(len(codes))}),
            levels[codes] * rng.normal(1, 0.05, len(codes)),
        )
        for _ in range(2)
    )
    params = {"enable_categorical": True} if booster == "xgboost" else {}
    return np.abs(wrapper(booster, objective, **params).fit(X, y).predict(new) - labels).mean()


def test_rare_categories_are_learned_as_under_l1(booster):
    ours, theirs = (
        np.mean([rare_categories(booster, objective, seed) for seed in range(3)])
        for objective in (AutoRobust(), L1[booster])
    )
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("seed", range(3))
def test_start_with_a_first_tree_that_cannot_split(seed):
    X, y = standard(0.002, 0.5, rows=1000, seed=seed)
    assert error(wrapper("lightgbm", Huber(), reg_lambda=25).fit(X, y).predict, 0.002, 0.5) < 0.3
