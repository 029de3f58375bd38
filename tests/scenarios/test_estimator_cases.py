"""Tables and settings on which the estimator must be as good a choice as a built-in."""

import json
import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from problems import L1, features, predictor, robust, standard, wrapper

from benchmarks.shapes import shape
from boosthuber import Huber, RobustBoostRegressor
from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import library_of
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.trainer import Trainer, averaged
from boosthuber._formulas.links import Link


def mae(model, X, y):
    return np.abs(model.predict(X) - y).mean()


def covered(model, X, y):
    low, high = model.predict_interval(X).T
    return (low <= y) & (y <= high)


def rounds_in(booster):
    return booster.num_boosted_rounds() if isinstance(booster, xgb.Booster) else booster.num_trees()


@pytest.mark.parametrize("rows", [5000, pytest.param(50_001, marks=pytest.mark.slow)])
def test_the_latest_rows_are_learned_at_any_size(rows):
    rng = np.random.default_rng(0)
    t, x = np.r_[np.linspace(0, 1, rows), np.linspace(1, 1.01, 2000)], rng.random(rows + 2000)
    X, y = np.c_[t, x], 100 * np.exp(1.5 * t + x + 0.1 * rng.normal(size=len(t)))
    model = robust("lightgbm").fit(X[:rows], y[:rows], time=t[:rows])
    assert mae(model, X[rows:], y[rows:]) < 72


def trend(rows=4000):
    rng, t = np.random.default_rng(0), np.linspace(0, 1.02, rows)
    X = np.c_[t, rng.random(rows)]
    return X, 100 + 100 * t + 20 * X[:, 1] + 3 * rng.normal(size=rows), t <= 1


def test_a_median_in_time_lies_above_half(booster):
    X, y, past = trend()
    model = robust(booster, target=0.5).fit(X[past], y[past], time=X[past, 0])
    assert np.mean(y[past] < model.predict(X[past])) == pytest.approx(0.5, abs=0.04)


def test_intervals_after_a_trend(booster):
    X, y, past = trend()
    model = robust(booster).fit(X[past], y[past], time=X[past, 0])
    assert covered(model, X[~past], y[~past]).mean() > 0.7
    assert 7 < np.diff(model.predict_interval(X[~past])).mean() < 25


def test_intervals_beyond_the_labels_range():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (3000, 1))
    model = robust("lightgbm", {"linear_tree": True})
    model.fit(X, 100 + 5 * X[:, 0] + rng.normal(size=3000))
    ((low, high),), (prediction,) = model.predict_interval([[13.0]]), model.predict([[13.0]])
    assert prediction > 160
    assert low < prediction < high
    assert high - low == pytest.approx(2.56, rel=0.3)


@pytest.mark.parametrize("encoding", ["category", "number", "one-hot"])
def test_groups_that_a_feature_names(encoding):
    rng = np.random.default_rng(0)
    levels, store, x = (
        100 * np.exp(rng.normal(size=80)),
        rng.integers(80, size=16_000),
        features(16_000),
    )
    y = levels[store] * np.exp(0.3 * x[:, 0] + 0.15 * rng.normal(size=16_000))
    X = {
        "category": pd.DataFrame(x).add_prefix("x").assign(store=pd.Categorical(store)),
        "number": np.c_[x, store],
        "one-hot": np.c_[x, np.eye(80)[store]],
    }[encoding]
    seen = (store < 40) & (np.arange(16_000) < 8000)
    ours = robust("lightgbm").fit(X[seen], y[seen], groups=store[seen])
    theirs = wrapper("lightgbm", "l1").fit(X[seen], y[seen])
    for rows in (~seen & (store < 40), store >= 40):
        assert mae(ours, X[rows], y[rows]) < 1.1 * mae(theirs, X[rows], y[rows])


def test_intervals_for_many_products():
    rng = np.random.default_rng(0)
    levels, product = 100 * np.exp(rng.normal(size=1200)), rng.integers(1200, size=160_000)
    X = pd.DataFrame({"product": pd.Categorical(product), "x": rng.random(160_000)})
    y = levels[product] * np.exp(0.3 * X.x.to_numpy() + 0.1 * rng.normal(size=160_000))
    model = robust("lightgbm", {"learning_rate": 0.3}, max_iter=150).fit(X[40_000:], y[40_000:])
    X, y, level = X[:40_000], y[:40_000], levels[product[:40_000]]
    inside = covered(model, X, y)
    for rows in (*np.array_split(level.argsort(), 10), level > np.quantile(levels, 0.98)):
        assert 0.72 < inside[rows].mean() < 0.88
    assert covered(model, X, model.predict(X)).all()


def test_intervals_hold_for_each_frequent_category(booster):
    rng = np.random.default_rng(0)
    shop, x = rng.integers(8, size=24_000), rng.random(24_000)
    noises = [
        rng.normal(size=24_000),
        rng.exponential(size=24_000) ** 2,
        rng.choice([-1, 1], 24_000),
    ]
    y = 10 * x + np.choose(shop.clip(5, 7) - 5, noises) + 0.2 * rng.normal(size=24_000)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": x})
    inside = covered(robust(booster).fit(X[:8000], y[:8000]), X[8000:], y[8000:])
    assert_allclose(pd.Series(inside).groupby(shop[8000:]).mean(), 0.8, atol=0.06)


def test_a_slow_rate_trains_on_and_a_binding_limit_warns(booster):
    X, y = standard(shift=50, rows=1500)
    assert robust(booster, {"learning_rate": 0.02}).fit(X, y).n_iter_ > 200
    with pytest.warns(UserWarning, match="ended at n_estimators=40"):
        assert robust(booster, {"learning_rate": 0.02, "n_estimators": 40}).fit(X, y).n_iter_ == 40


@pytest.mark.filterwarnings("error:Training ended")
def test_a_limit_that_does_not_bind_is_silent(booster):
    assert robust(booster, max_iter=400).fit(*standard(rows=1000)).n_iter_ <= 400


@pytest.mark.parametrize("seed", range(3))
def test_premiums_are_not_negative(booster, seed):
    rng, X = np.random.default_rng(seed), features(8000, seed)
    years = rng.uniform(0.02, 1, 8000)
    claims = (rng.random(8000) < 0.06 * years * np.exp(X[:, 0])) * rng.lognormal(7, 1.3, 8000)
    model = robust(booster, target="mean").fit(X, claims / years, years)
    assert predictor(model.booster_)(features(50_000, seed=9)).min() >= 0


@pytest.mark.parametrize("target", ["typical", "mean", 0.1])
def test_a_sum_of_trees_keeps_the_floor_too(booster, target):
    X, new = features(2000), features(5000, seed=9)
    y = np.maximum(X[:, 0] + X[:, 1] + np.random.default_rng(0).normal(0, 0.1, 2000) + 0.5, 0)
    model = robust(booster, target=target, link="identity").fit(X, y)
    assert model.predict(new).min() >= 0
    assert np.mean(predictor(model.booster_)(new) < -1e-6) < 0.005  # it cannot clip


def test_a_low_quantile_ignores_rows_that_are_set_aside(booster):
    rng, X = np.random.default_rng(0), features()
    y = 1000 + 10 * X[:, 0] + rng.normal(size=4000)
    y[:200] *= 10 if booster == "xgboost" else 15
    model = robust(booster, target=0.05, outliers="drop").fit(X, y)
    assert mae(model, X, 1000 + 10 * X[:, 0] - 1.645) < 0.4


def test_a_quantile_of_mostly_zeros(booster):
    rng = np.random.default_rng(0)
    X = rng.random((10_000, 2))
    y = np.exp(4 + X[:, 1] + 0.7 * rng.normal(size=10_000)) * (rng.random(10_000) < 0.4 * X[:, 0])
    low = robust(booster, target=0.9).fit(X, y).predict(X[X[:, 0] < 0.15])
    assert low.min() >= 0
    assert np.median(low) < 1.5  # of amounts near 100


def test_an_exact_function_gets_squared_error_or_its_like(booster):
    X, new = features(1500), features(seed=2)
    y, labels = (x[:, 0] ** 5 + x[:, 1] for x in (X, new))
    model = robust(booster, {"learning_rate": 0.1}).fit(X, y)
    rivals = (wrapper(booster, o, learning_rate=0.1, n_estimators=500) for o in (None, L1[booster]))
    assert mae(model, new, labels) < 1.1 * min(mae(m.fit(X, y), new, labels) for m in rivals)
    assert model.recipe_ == min(model.candidates_, key=model.candidates_.get)
    assert {"built-in L1 on y", "built-in L2 on y", "AutoRobust() on y"} < set(model.candidates_)
    assert model.candidates_[model.recipe_] == pytest.approx(mae(model, new, labels), rel=0.6)


@pytest.mark.parametrize("log", [False, True])
def test_an_average_is_one_plain_booster(booster, log):
    X, y, _ = shape("rare_brands")
    X = pd.DataFrame({"brand": pd.Categorical(X[:, 0].astype(int)), "age": X[:, 1]})
    trainer, link = Trainer(library_of(wrapper(booster)), 9, 0), Link(log, 9 if log else 8000, 2)
    recipes = [Recipe(BuiltIn("l1"), link), Recipe(BuiltIn("l2"), link._replace(centre=8, unit=5))]
    models = [trainer.train(recipe, Data(X, y)).trees for recipe in recipes]
    a, b = (trees.predict(X) for trees in models)
    exported = averaged(models).export()
    assert rounds_in(exported) == 18
    assert_allclose(predictor(exported)(X), np.sqrt(a * b) if log else (a + b) / 2, rtol=1e-5)


def test_a_given_loss_is_obeyed_or_refused():
    X, y = standard(shift=100, rows=600)
    model = robust("lightgbm", loss="huber").fit(X, y)
    assert all(name.startswith("Huber()") for name in [model.recipe_, *model.candidates_])
    for target in ("mean", 0.9):
        with pytest.raises(ValueError, match=r"loss=Huber\(\) contradicts target="):
            robust("lightgbm", loss=Huber(), target=target).fit(X, y)


def test_several_quantiles_never_cross(booster):
    (X, y, _), (new, labels, _) = shape("noise_by_feature"), shape("noise_by_feature", seed=1)
    levels = [0.9, 0.1, 0.5]
    model = pickle.loads(pickle.dumps(robust(booster, target=levels).fit(X[:2000], y[:2000])))
    predictions = model.predict(new)
    assert (np.diff(predictions[:, np.argsort(levels)]) >= 0).all()
    assert_allclose(np.mean(labels[:, None] < predictions, axis=0), levels, atol=0.06)
    by_booster = np.transpose([predictor(each)(new) for each in model.booster_])
    assert (by_booster[:, 0] < by_booster[:, 2]).any()
    assert_allclose(np.sort(by_booster), np.sort(predictions), rtol=1e-4)
    assert covered(model, new, labels).mean() == pytest.approx(0.8, abs=0.05)
    assert model.score(new, labels[::-1]) < 0 < model.score(new, labels) < 1


def threads_of(booster):
    if isinstance(booster, lgb.Booster):
        return booster.params["num_threads"]
    return int(json.loads(booster.save_config())["learner"]["generic_param"]["nthread"])


def threads_in_training(booster, rows, **params):
    seen = []

    class Callback(xgb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            seen.append(threads_of(model))

    callback = (
        Callback() if booster == "xgboost" else lambda env: seen.append(threads_of(env.model))
    )
    inner = xgb.XGBRegressor() if booster == "xgboost" else lgb.LGBMRegressor()
    model = RobustBoostRegressor(inner, "huber", max_iter=2, **params)
    model.fit(*standard(rows=rows), callbacks=[callback])
    return seen[0], threads_of(pickle.loads(pickle.dumps(model)).booster_)


def test_threads(booster, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads_in_training(booster, 500) == (1, 1)
    assert threads_in_training(booster, 500, n_jobs=2) == (1, 2)
    assert threads_in_training(booster, 15_000) == (3, 0)  # 0 leaves it to OpenMP
    assert threads_in_training(booster, 15_000, n_jobs=2) == (2, 2)


def test_learning_rate_beats_eta_as_in_xgboost():
    X, y = standard(rows=500)
    both, one = (robust("xgboost", {"learning_rate": 0.5, **more}) for more in ({"eta": 0.01}, {}))
    assert_array_equal(both.fit(X, y).predict(X), one.fit(X, y).predict(X))


@pytest.mark.parametrize("target", ["typical", 0.9])
def test_monotone_constraints_hold(booster, target):
    signs = [0, 1, 0, 0] if booster == "lightgbm" else (0, 1, 0, 0)
    model = robust(booster, {"monotone_constraints": signs}, target=target)
    line = np.zeros((200, 4))
    line[:, 1] = np.linspace(-1, 1, 200)
    predictions = model.fit(*standard(shift=20, rows=1500)).predict(line)
    assert np.diff(predictions).min() > -1e-5
    assert np.ptp(predictions) > 2


def test_a_quantile_with_linear_trees():
    X = features(3000)
    y = 30 * X[:, 0] + np.random.default_rng(0).normal(size=3000)
    model = robust("lightgbm", {"linear_tree": True}, target=0.9).fit(X, y)
    assert mae(model, X, 30 * X[:, 0] + 1.28) < 0.45


def test_interaction_constraints_bind_on_the_labels(booster):
    X = features(1500)
    y = np.exp(X[:, 0] + X[:, 1] + np.random.default_rng(0).normal(0, 0.1, 1500))
    apart = [[0], [1], [2], [3]]
    model = robust(
        booster, {"interaction_constraints": apart if booster == "lightgbm" else str(apart)}
    )
    a, b, c, d = model.fit(X, y).predict([[p, q, 0, 0] for p in (0, 0.8) for q in (0, 0.8)])
    assert d - c == pytest.approx(b - a, rel=1e-4)


def test_rounds_without_a_split_are_not_counted():
    model = robust("lightgbm", {"min_split_gain": 20}, early_stopping=False)
    assert model.fit(*standard(rows=1000)).n_iter_ == model.booster_.num_trees() < 100


def test_a_schedule_shapes_the_refitted_model(booster):
    rates = [0.01] * 30
    schedule = (
        lgb.reset_parameter(learning_rate=rates)
        if booster == "lightgbm"
        else xgb.callback.LearningRateScheduler(rates)
    )
    X, y = standard(rows=1000)
    slow, usual = (robust(booster, max_iter=30).fit(X, y, callbacks=c) for c in ([schedule], None))
    assert slow.predict(X).std() < 0.6 * usual.predict(X).std()
