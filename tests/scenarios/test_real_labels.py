"""Labels that are skewed, tied or far off, but right: none is lost, and none is called wrong."""

import numpy as np
import pytest
from problems import L1, wrapper

import boosthuber
from benchmarks.shapes import SHAPES, shape, signal
from boosthuber import AutoRobust, RobustBoostRegressor


@pytest.mark.parametrize("name", SHAPES)
def test_bare_objective_is_as_good_as_l1(booster, name):
    (X, y, _), (new, labels, special) = shape(name), shape(name, seed=1)
    ours, l1 = (wrapper(booster, o).fit(X, y).predict(new) for o in (AutoRobust(), L1[booster]))
    assert np.abs(ours - labels).mean() < 1.05 * np.abs(l1 - labels).mean()
    if name == "segment":
        assert (ours - signal(new))[special].mean() > 7
    if name == "stores":
        assert ours[special].mean() > 0.97 * l1[special].mean()


@pytest.mark.parametrize("name", SHAPES)
def test_audit_flags_next_to_nothing(name):
    X, y, special = shape(name)
    found = boosthuber.audit(X, y)
    assert found.wrong.mean() <= 0.005
    if name in ("ratings", "counts", "real_zeros", "packs", "rare_brands", "promotion", "stores"):
        assert found.wrong.sum() <= 2
    if special is not None:
        assert found.wrong[special].mean() < 0.045


@pytest.mark.parametrize("name", ["counts", "rare_counts", "real_zeros", "claims", "promotion"])
def test_totals_keep_real_money(booster, name):
    (X, y, special), new = shape(name), shape(name, seed=1).X
    model = RobustBoostRegressor(wrapper(booster, n_estimators=300), target="mean").fit(X, y)
    assert model.dropped_share_ < 0.005
    assert model.predict(new).mean() / y.mean() == pytest.approx(1, abs=0.05)
    if special is not None:
        assert model.predict(X)[special].sum() / y[special].sum() > 0.85


@pytest.mark.parametrize("name", ["ratings", "stores", "capped_prices"])
def test_estimator_is_as_good_as_l1(booster, name):
    (X, y, _), (new, labels, _) = shape(name), shape(name, seed=1)
    model = RobustBoostRegressor(wrapper(booster), max_iter=100).fit(X, y)
    l1 = wrapper(booster, L1[booster]).fit(X, y)
    ours, theirs = (np.abs(m.predict(new) - labels).mean() for m in (model, l1))
    assert ours < 1.05 * theirs
    assert model.outliers_.mean() < 0.003


@pytest.mark.parametrize("name", ["ratings", "counts", "real_zeros", "capped_scores"])
def test_bad_share_is_zero_without_evidence(name):
    model = RobustBoostRegressor(max_iter=60, early_stopping=False).fit(*shape(name)[:2])
    assert model.history_["bad_share"][-1] < (0.03 if name == "capped_scores" else 0.02)


def test_estimator_learns_a_segment(booster):
    (X, y, special), (new, _, inside) = shape("segment"), shape("segment", seed=1)
    model = RobustBoostRegressor(wrapper(booster)).fit(X, y)
    assert (model.predict(new) - signal(new))[inside].mean() > 7
    assert model.outliers_[special].mean() < 0.045


def test_one_very_heavy_row(booster):
    for heavy in range(3):
        rng = np.random.default_rng(heavy)
        x = rng.integers(2, size=(800, 1))
        y, weights = 3 + 4 * x[:, 0] + rng.normal(0, 0.1, 800), np.ones(800)
        weights[heavy] = 10_000
        model = RobustBoostRegressor(wrapper(booster, n_estimators=300)).fit(x, y, weights)
        # The heavy row rightly decides its own group.
        wanted = np.where(x[:, 0] == x[heavy, 0], y[heavy], 3 + 4 * x[:, 0])
        assert np.abs(model.predict(x) - wanted).mean() < 0.03


def test_mostly_zero_labels_get_a_pointer():
    with pytest.warns(UserWarning, match='typical value is 0.*target="mean"'):
        RobustBoostRegressor(max_iter=5).fit(*shape("claims")[:2])
