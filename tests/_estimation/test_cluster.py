"""Two worker processes on loopback, neither of which sees a typical sample of the labels."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import error, features, standard, truth, wrapper
from sklearn.metrics import mean_pinball_loss

from boosthuber import AutoRobust, Huber, RobustBoostRegressor

distributed = pytest.importorskip("distributed")
da, dd = map(pytest.importorskip, ("dask.array", "dask.dataframe"))
dxgb = pytest.importorskip("xgboost.dask")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("cluster"),
    # Dask leaves sockets to the garbage collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    # DaskLGBMRegressor says this even of its own default.
    pytest.mark.filterwarnings("ignore:Parameter n_jobs will be ignored"),
]
SHIFT = 1e4
X, Y = standard(shift=SHIFT, rows=20_000)
BAD = Y.argsort() < 1000
X, Y = X[Y.argsort()], np.sort(Y)


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def spread(client, values, workers=(0, 1)):
    """Put the lower half of the rows on one worker and the upper half on the other."""
    addresses = sorted(client.scheduler_info()["workers"])
    halves = [values[: len(values) // 2], values[len(values) // 2 :]]
    futures = [
        client.scatter([half], workers=[addresses[worker]], hash=False)[0]
        for half, worker in zip(halves, workers, strict=True)
    ]
    if isinstance(values, np.ndarray):
        parts = zip(futures, halves, strict=True)
        return da.concatenate([da.from_delayed(f, half.shape, half.dtype) for f, half in parts])
    return dd.from_delayed(futures, meta=values[:0])


def dask_wrapper(booster, **params):
    if booster == "lightgbm":
        return lgb.DaskLGBMRegressor(verbose=-1, **params)
    return dxgb.DaskXGBRegressor(**params)


def assert_as_good(predict, alone):
    new = features(seed=2)
    labels = SHIFT + truth(new) + np.random.default_rng(0).normal(0, 0.5, len(new))
    assert np.abs(predict(new) - labels).mean() < 1.05 * np.abs(alone(new) - labels).mean()
    # Against the noiseless function, the order of the rows alone changes the error by 5%.
    assert error(predict, shift=SHIFT) < 1.15 * error(alone, shift=SHIFT)


@pytest.mark.parametrize("objective", [Huber(), AutoRobust()], ids=repr)
def test_bare_objective_in_xgboost(client, objective):
    alone = wrapper("xgboost", objective).fit(X, Y)
    model = dask_wrapper("xgboost", objective=objective).fit(spread(client, X), spread(client, Y))
    assert_as_good(model.get_booster().inplace_predict, alone.predict)


def test_quantile_on_sorted_partitions(client, booster):
    settings = {"target": 0.9, "outliers": "drop", "max_iter": 150}
    alone = RobustBoostRegressor(wrapper(booster), **settings).fit(X, Y)
    model = RobustBoostRegressor(dask_wrapper(booster), **settings)
    model.fit(spread(client, X), spread(client, Y))
    new = features(20_000, seed=2)
    labels = SHIFT + truth(new) + np.random.default_rng(0).normal(0, 0.5, len(new))
    ours, theirs = (mean_pinball_loss(labels, m.predict(new), alpha=0.9) for m in (model, alone))
    assert ours < 1.05 * theirs


def test_worker_without_training_rows_and_global_metric(client):
    objective, weights = AutoRobust(), np.resize([1.0, 2.0], len(Y))
    on_one = [spread(client, values, (0, 0)) for values in (X, Y, weights)]
    train = dxgb.DaskDMatrix(client, *on_one[:2], weight=on_one[2])
    validation = dxgb.DaskDMatrix(client, spread(client, X[::5]), spread(client, Y[::5]))
    metric = objective.xgboost_metric()
    result = dxgb.train(
        client,
        {},
        train,
        40,
        evals=[(validation, "v")],
        obj=objective,
        custom_metric=metric,
        verbose_eval=False,
    )
    predict = result["booster"].inplace_predict
    assert error(predict, shift=SHIFT) < 0.15
    assert result["history"]["v"]["robust_error"][-1] == pytest.approx(
        metric(Y[::5], predict(X[::5])), rel=1e-3
    )


def test_bare_objective_in_lightgbm_points_to_the_estimator(client):
    with pytest.raises(ValueError, match="RobustBoostRegressor"):
        dask_wrapper("lightgbm", objective=Huber()).fit(spread(client, X), spread(client, Y))


def test_estimator_on_arrays(client, booster):
    alone = RobustBoostRegressor(wrapper(booster), AutoRobust(), max_iter=100).fit(X, Y)
    rows = spread(client, X)
    trees = dask_wrapper(booster)
    trees.client = client
    model = RobustBoostRegressor(trees, AutoRobust(), max_iter=100).fit(rows, spread(client, Y))
    assert_as_good(model.predict, alone.predict)
    assert_allclose(model.predict(rows).compute(), model.predict(X))
    assert (model.outliers_.compute() == BAD).mean() > 0.998
    assert_allclose(model.history_["scale"][:5], alone.history_["scale"][:5], rtol=0.1)
    assert len(model.history_["scale"]) == model.n_iter_


def test_estimator_on_frames_with_weights_validation_rows_and_mean(client, booster):
    frame, labels = pd.DataFrame(X, columns=list("abcd")), pd.Series(Y)
    rows = [spread(client, values) for values in (frame, labels, 0 * labels + 2)]
    model = RobustBoostRegressor(dask_wrapper(booster, n_estimators=80), target="mean")
    model.fit(*rows, X_val=spread(client, frame[::7]), y_val=spread(client, labels[::7]))
    assert list(model.feature_names_in_) == list("abcd")
    assert_allclose(model.predict(rows[0]).compute(), model.predict(frame))
    assert (model.outlier_score(*rows[:2]).compute() > 0).mean() == pytest.approx(0.05, abs=0.005)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.outliers_.compute(scheduler="sync")[BAD].all()  # with no worker
    assert (
        error(lambda X: loaded.predict(pd.DataFrame(X, columns=list("abcd"))), shift=SHIFT) < 0.15
    )


@pytest.mark.parametrize("target", ["typical", 0.9])
def test_log_link_intervals_groups_and_an_empty_partition(client, booster, target):
    rng, X = np.random.default_rng(0), features(20_000)
    y, groups = np.exp(truth(X) / 3 + rng.normal(0, 0.2, len(X))), rng.integers(500, size=len(X))
    dirty = y * np.where(rng.random(len(y)) < 0.03, 100, 1)
    role = "groups" if target == "typical" else "time"
    alone = RobustBoostRegressor(wrapper(booster), target=target, link="log", max_iter=100).fit(
        X, dirty, **{role: groups}
    )
    rows, labels, shops = (
        da.concatenate([spread(client, v), da.from_array(v[:0])]).rechunk({0: (10_000, 0, 10_000)})
        for v in (X, dirty, groups)
    )
    model = RobustBoostRegressor(dask_wrapper(booster), target=target, link="log", max_iter=100)
    model.fit(rows, labels, **{role: shops})
    share = 0.5 if target == "typical" else target
    new = features(20_000, seed=2)
    y = np.exp(truth(new) / 3 + rng.normal(0, 0.2, len(new)))
    ours, theirs = (mean_pinball_loss(y, m.predict(new), alpha=share) for m in (model, alone))
    assert ours < 1.05 * theirs
    intervals = model.predict_interval(rows).compute()
    assert np.diff(intervals).mean() == pytest.approx(
        np.diff(alone.predict_interval(X)).mean(), rel=0.05
    )


def test_bad_input_on_a_cluster(client):
    y = Y.copy()
    y[[15_000, 19_000]] = np.nan
    with pytest.raises(ValueError, match="2 values are not, the first in row 15000"):
        RobustBoostRegressor(dask_wrapper("lightgbm")).fit(spread(client, X), spread(client, y))
    with pytest.raises(ValueError, match="Dask input needs"):
        RobustBoostRegressor().fit(spread(client, X), spread(client, Y))


def test_text_dates_and_names_on_dask(client):
    rng = np.random.default_rng(0)
    shops, days = np.repeat(["a", "B", "b", "c"], 500), rng.integers(300, size=2000)
    frame = pd.DataFrame(
        {
            "shop": shops,
            "day": (pd.Timestamp("2024") + pd.to_timedelta(days, "D")).strftime("%d.%m.%Y"),
            "size": [f"{size} kg" for size in rng.integers(9, size=2000)],
            "w": 1.0,
        }
    )
    y = 30 * (shops == "c") + days / 10 + rng.normal(size=2000)
    model = RobustBoostRegressor(dask_wrapper("xgboost"), "huber", max_iter=20)
    rows = spread(client, frame)
    model.fit(rows, spread(client, y), sample_weight="w")
    assert np.abs(model.predict(frame) - y).mean() < 1.5
    assert_allclose(model.predict(rows).compute(), model.predict(frame))
