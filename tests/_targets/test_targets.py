"""The estimator's link, totals, quantiles and intervals, and how honestly it judges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import features, predictor, robust, standard

from benchmarks.shapes import draw, shape
from boosthuber._comparison.corruptions import corrupt


def prices(seed=0, rows=4000, fault="mixed", share=0.0):
    rng = np.random.default_rng(seed)
    X, s, noise = draw(rng, rows)
    y = np.exp(5 + s + np.where(X[:, 5] > 0.5, 0.3, 0.1) * noise)
    return X, corrupt(X, y, fault, share, rng).y


@pytest.mark.slow
def test_auto_takes_the_log_for_prices_despite_zeros_and_negatives(booster):
    (X, y), (new, labels) = prices(share=0.1), prices(1)
    y[:20] *= -1
    auto, identity = (robust(booster, link=link).fit(X, y) for link in ("auto", "identity"))
    assert (auto.link_, identity.link_) == ("log", "identity")
    errors = [np.abs(model.predict(new) - labels).mean() for model in (auto, identity)]
    assert errors[0] < 0.97 * errors[1]
    assert_allclose(predictor(auto.booster_)(new), auto.predict(new), rtol=1e-5)


@pytest.mark.slow
def test_auto_keeps_identity_for_sums(booster):
    X = features()
    y = 20 + 30 * X[:, :3].clip(min=0).sum(axis=1) + np.random.default_rng(0).uniform(0, 1, 4000)
    assert robust(booster).fit(X, y).link_ == "identity"
    assert robust(booster).fit(*standard()).link_ == "identity"


@pytest.mark.parametrize("arguments", [{}, {"target": "mean"}, {"delta": 1}])
def test_a_log_link_that_cannot_work_is_refused(arguments):
    with pytest.raises(ValueError, match="link"):
        robust("lightgbm", link="log", **arguments).fit(*standard(rows=500))


def test_dropped_share_is_that_of_the_total(booster):
    X, y = prices()
    weights, true = np.resize([1.0, 3.0], 4000), y.copy()
    y[:40] *= 1000
    model = robust(booster, target="mean").fit(X, y, weights)
    assert model.dropped_share_ == pytest.approx(y[:40] @ weights[:40] / (y @ weights), abs=0.001)
    assert model.predict(X) @ weights / (true @ weights) == pytest.approx(1, abs=0.02)


def test_claims_on_short_exposures_are_real():
    X, amounts, _ = shape("claims")
    exposure = np.where(np.arange(len(X)) % 50 == 0, 1 / 365, 1.0)
    model = robust("lightgbm", target="mean").fit(X, amounts / exposure, exposure)
    assert model.dropped_share_ == 0


@pytest.mark.parametrize("share", [0, 0.25])
@pytest.mark.slow
def test_intervals_cover_good_labels_and_follow_the_features(booster, share):
    model, (new, labels) = robust(booster).fit(*prices(share=share)), prices(1)
    low, high = model.predict_interval(new).T
    assert np.mean((low <= labels) & (labels <= high)) == pytest.approx(
        0.85 if share else 0.81, abs=0.05 if share else 0.04
    )
    widths = np.log(high / low)
    assert widths[new[:, 5] > 0.5].mean() > (1.1 if share else 1.3) * widths[new[:, 5] < 0.5].mean()


@pytest.mark.parametrize("name", ["claims", "counts", "real_zeros", "ratings", "capped_prices"])
def test_intervals_nest_and_respect_a_real_floor_or_cap(name):
    (X, y, _), (new, labels, _) = shape(name), shape(name, seed=1)
    model = robust("lightgbm", target="mean").fit(X, y)
    bounds = [model.predict_interval(new, coverage) for coverage in (0.5, 0.8, 0.95, 0.99999)]
    ordered = np.array([b[:, 0] for b in bounds[::-1]] + [b[:, 1] for b in bounds])
    assert (np.diff(ordered, axis=0) >= 0).all()
    assert ordered.min() >= (1 if name == "ratings" else 0)
    assert (ordered.max() == y.max()) == (name in ("ratings", "capped_prices"))
    assert np.mean((bounds[1][:, 0] <= labels) & (labels <= bounds[1][:, 1])) > 0.75
    with pytest.raises(ValueError, match="coverage must be"):
        model.predict_interval(new, 80)


@pytest.mark.parametrize("target", [0.1, 0.9])
@pytest.mark.slow
def test_quantile_of_the_good_labels(booster, target):
    model = robust(booster, target=target, outliers="drop").fit(*prices(share=0.2))
    new, labels = prices(1)
    assert np.mean(labels <= model.predict(new)) == pytest.approx(target, abs=0.035)
    assert_allclose(predictor(model.booster_)(new), model.predict(new), rtol=1e-4, atol=1e-2)


def test_weights_decide_quantiles_and_intervals(booster):
    rng, X = np.random.default_rng(0), features()
    loud = np.arange(4000) % 2 == 0
    y, weights = X[:, 0] + rng.normal(0, np.where(loud, 1, 0.5)), np.where(loud, 1, 0.01)
    model = robust(booster, target=0.9).fit(X, y, weights)
    assert np.mean(model.predict(X) - X[:, 0]) == pytest.approx(1.28, abs=0.15)
    assert np.diff(model.predict_interval(X)).mean() == pytest.approx(2.56, abs=0.25)


@pytest.mark.slow
def test_new_and_training_rows_score_alike(booster):
    deep = {"max_depth": 10} if booster == "xgboost" else {"num_leaves": 200}
    model = robust(booster, {"n_estimators": 200, **deep}, early_stopping=False).fit(*prices())
    training, new = (model.outlier_score(*prices(seed)) for seed in (0, 1))
    assert_array_equal(training > 0, model.outliers_)
    assert (new > 0).mean() < 0.003
    assert np.quantile(training, 0.95) == pytest.approx(np.quantile(new, 0.95), abs=0.4)


def test_groups_stay_in_one_fold(booster):
    rng = np.random.default_rng(0)
    groups = np.arange(3000) // 30
    X, y = (
        rng.uniform(size=(100, 3))[groups],
        rng.normal(size=100)[groups] + rng.normal(0, 0.05, 3000),
    )
    leaky, honest = (robust(booster).fit(X, y, groups=g) for g in (None, groups.astype(str)))
    assert leaky.scale_ < 0.2 < 0.8 < honest.scale_
    assert honest.n_iter_ < leaky.n_iter_ / 2


def test_the_latest_rows_validate(booster):
    X, y = standard()
    day = np.random.default_rng(0).permutation(4000)
    y = np.where(day >= 3400, -y, y)
    dates = np.datetime64("2020-01-01") + day
    assert robust(booster).fit(X, y, time=dates).n_iter_ <= 2 < robust(booster).fit(X, y).n_iter_


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [1, 2]}, "groups must have shape"),
        ({"groups": np.zeros(500)}, "at least 2 groups"),
        ({"time": np.zeros(500)}, "at least 2 values of time"),
        ({"time": np.full(500, "soon")}, "holds text such as 'soon', not numbers or dates"),
        ({"time": np.full(500, np.nan)}, "time must be finite"),
    ],
)
def test_bad_groups_and_time(arguments, message):
    with pytest.raises(ValueError, match=message):
        robust("lightgbm").fit(*standard(rows=500), **arguments)
