import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import dart, error, features, robust, standard, truth, wrapper
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from boosthuber import AutoRobust, Huber, RobustBoostRegressor
from boosthuber.objectives import OBJECTIVES


def failed_checks(estimator):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.slow
def test_fails_no_scikit_learn_check_that_the_booster_passes(booster):
    ours = (
        RobustBoostRegressor(max_iter=20) if booster == "lightgbm" else robust(booster, max_iter=20)
    )
    ours, theirs = map(failed_checks, (ours, wrapper(booster, n_estimators=20)))
    assert {name: problem for name, problem in ours.items() if name not in theirs} == {}


@pytest.mark.slow
@pytest.mark.parametrize("loss", [*OBJECTIVES, Huber(alpha=0.8)], ids=str)
def test_every_loss(booster, loss):
    model = robust(booster, loss=loss, link="identity").fit(*standard(5e4, 3e5))
    assert error(model.predict, 5e4, 3e5) < 0.15
    assert model.scale_ == pytest.approx(0.45 * 5e4, rel=0.5)
    scale, share = model.history_["scale"], model.history_["bad_share"]
    assert len(scale) == len(share) == model.n_iter_
    assert scale[0] > 3 * scale[-1] > 1e4
    assert share[-1] == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(("scale", "shift"), [(2, 1e12), (1e-40, 0), (1e40, 0)])
@pytest.mark.slow
def test_labels_beyond_float32(booster, scale, shift):
    model = robust(booster).fit(*standard(scale, shift))
    assert error(model.predict, scale, shift) < 0.15


def test_delta_is_in_label_units(booster):
    model = robust(booster, delta=700).fit(*standard(1000))
    assert_allclose(model.history_["scale"], 700)


def test_dart(booster):
    model = robust(booster, {"learning_rate": 0.3, **dart(booster)}).fit(*standard(shift=1e5))
    assert error(model.predict, shift=1e5) < 0.15
    with pytest.raises(ValueError, match="dart"):
        model.set_params(early_stopping=True).fit(*standard())


@pytest.mark.parametrize("target", ["typical", "mean"])
@pytest.mark.parametrize("rows", [3, 5, 30, 400])
def test_tiny_tables_and_constant_columns(booster, rows, target):
    y = 1000 + np.linspace(-1, 1, rows)
    model = robust(booster, target=target)
    assert_allclose(model.fit(np.ones((rows, 2)), y).predict(np.ones((1, 2))), 1000, atol=0.2)
    assert_allclose(model.fit(features(rows), y).predict(features(rows)), 1000, atol=1.3)
    assert_allclose(model.fit(features(rows), 0 * y + 42).predict(features(rows)), 42)
    assert not model.outliers_.any()


def test_early_stopping_on_dirty_validation_labels(booster):
    X, y = standard()
    model = robust(booster, max_iter=2000, n_iter_no_change=5)
    model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    assert model.n_iter_ == model.validation_score_.argmin() + 1 == len(model.validation_score_) - 5
    assert error(model.predict) < 0.17
    model.set_params(early_stopping=False, max_iter=7).fit(X, y, X_val=X, y_val=y)
    assert (model.n_iter_, len(model.validation_score_)) == (7, 0)


def test_weights(booster):
    X, y = np.repeat([[0], [1]], 100, axis=0), np.tile([0, 10], 100) + np.repeat([0, 50], 100)
    model = robust(booster, loss="huber", delta=100).fit(X, y, np.tile([9, 1], 100))
    assert_allclose(model.predict(X[::100]), [1, 51], atol=0.01)


def test_grid_search_reaches_the_default_estimator():
    X, y = standard(rows=1000)
    grid = [{"delta": [1, 1e3], "estimator__max_depth": [1, 4]}, {"alpha": [1.0]}]
    model = RobustBoostRegressor(loss="huber", max_iter=60)
    search = GridSearchCV(
        model,
        grid,
        scoring="neg_median_absolute_error",
        cv=[(np.arange(700), np.arange(700, 1000))],
    )
    assert search.fit(X, y).best_params_ == {"delta": 1, "estimator__max_depth": 4}


def test_pandas_categories_missing_values_and_names(booster):
    X, y = standard()
    frame = pd.DataFrame(X.copy(), columns=list("abcd"), index=np.arange(4000)[::-1])
    frame["shop"] = pd.Categorical(np.resize(["north", "south", "west"], 4000))
    frame.iloc[::50, 3] = np.nan
    extra = 30.0 * (frame["shop"] == "south").to_numpy()
    model = robust(booster).fit(frame, pd.Series(y + extra))
    assert np.abs(model.predict(frame) - truth(X) - extra).mean() < 0.4
    names = model.booster_.feature_name() if booster == "lightgbm" else model.booster_.feature_names
    assert list(model.feature_names_in_) == names == [*"abcd", "shop"]
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[frame.columns[::-1]])


@pytest.mark.slow
def test_polars_and_sparse_match_numpy(booster):
    polars = pytest.importorskip("polars")
    X, y = standard(rows=1000)
    expected = robust(booster).fit(X, y).predict(X)
    frame = polars.DataFrame(X, schema=list("abcd"))
    model = robust(booster).fit(frame, polars.Series(y))
    assert list(model.feature_names_in_) == list("abcd")
    assert_allclose(model.predict(frame), expected, atol=1e-4)
    matrix = sparse.csr_matrix(X)
    assert_allclose(robust(booster).fit(matrix, y).predict(matrix), expected, atol=1e-4)


@pytest.mark.parametrize("missing", [np.nan, np.inf, None])
def test_missing_labels_are_counted(missing):
    y = [1.0] * 50
    y[7] = y[20] = missing
    for labels in (y, pd.Series(y, dtype="Float64")):
        with pytest.raises(ValueError, match=r"2 values are not, the first in row 7"):
            RobustBoostRegressor().fit(features(50), labels)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"loss": "l1"}, "loss must be an objective or one of auto, huber"),
        ({"loss": AutoRobust(), "delta": 1}, "do not apply to AutoRobust"),
        ({"loss": "huber", "alpha": 2}, "alpha must be"),
        ({"target": "median"}, "target must be"),
        ({"outliers": "ignore"}, "outliers must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"validation_fraction": 1}, "validation_fraction must be"),
        ({"estimator": RobustBoostRegressor()}, "estimator must be an LGBMRegressor"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        RobustBoostRegressor(**params).fit(*standard(rows=100))


def test_outliers_are_found_and_clean_rows_are_not(booster):
    X, y = standard()
    model = pickle.loads(pickle.dumps(robust(booster).fit(X, y)))
    assert f1_score(np.arange(4000) < 200, model.outliers_) > 0.98
    assert_array_equal(model.outlier_score(X, y) > 0, model.outliers_)
    new = np.repeat(features(1, seed=5), 4, axis=0)
    assert (np.diff(model.outlier_score(new, truth(new) + np.array([0, 5, 500, 1e300]))) > 0).all()
    assert robust(booster).fit(X[200:], y[200:]).outliers_.mean() < 0.005


NOISES = {
    "log-normal": lambda rng, n: rng.lognormal(-0.5, 1, n),
    "gamma": lambda rng, n: rng.gamma(2, 0.5, n),
}


def skewed(noise, slips, rows=20_000):
    X, new = features(rows), features(20_000, seed=2)
    y = np.exp(1 + 2 * X[:, 0]) * noise(np.random.default_rng(1), rows)
    y[: int(slips * rows)] *= 1000
    return X, y, new, np.exp(1 + 2 * new[:, 0])


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("slips", [0, 0.02])
def test_totals_add_up(booster, noise, slips):
    X, y, new, means = skewed(NOISES[noise], slips)
    predictions = robust(booster, target="mean").fit(X, y).predict(new)
    assert predictions.sum() / means.sum() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("noise", NOISES)
def test_typical_values_do_not_add_up(noise):
    X, y, new, means = skewed(NOISES[noise], 0.02, rows=4000)
    assert robust("lightgbm").fit(X, y).predict(new).sum() / means.sum() < 0.92


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.slow
def test_totals_add_up_in_each_fifth(booster, noise):
    # With 20,000 rows, a fifth's own labels would be off by 2% from sampling alone.
    X, y, new, means = skewed(NOISES[noise], 0.02, rows=80_000)
    predictions = robust(booster, target="mean", n_iter_no_change=10).fit(X, y).predict(new)
    for rows in np.array_split(predictions.argsort(), 5):
        assert predictions[rows].sum() / means[rows].sum() == pytest.approx(1, abs=0.05)


def test_total_of_claims_that_are_mostly_zero():
    X, y, new, means = skewed(lambda rng, n: (rng.random(n) < 0.2) * rng.gamma(2, 2.5, n), 0.02)
    model = RobustBoostRegressor(target="mean").fit(X, y)
    assert model.predict(new).sum() / means.sum() == pytest.approx(1, abs=0.07)
    assert f1_score((np.arange(20_000) < 400) & (y > 0), model.outliers_) > 0.9
