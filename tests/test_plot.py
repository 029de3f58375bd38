import pytest
from numpy.testing import assert_allclose
from problems import standard

import boosthuber

pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture
def ax():
    yield pyplot.subplots()[1]
    pyplot.close("all")


def test_residuals_and_history(ax):
    X, y = standard(rows=1000)
    model = boosthuber.RobustBoostRegressor(max_iter=50).fit(X, y)
    assert boosthuber.plot.residuals(model, X, y, ax) is ax
    assert_allclose(ax.collections[1].get_offsets()[:, 1], (y - model.predict(X))[model.outliers_])
    assert_allclose(boosthuber.plot.history(model).lines[0].get_ydata(), model.history_["scale"])


def test_intervals(ax):
    X, y = standard(rows=2000)
    model = boosthuber.RobustBoostRegressor(max_iter=50).fit(X[::2], y[::2])
    assert boosthuber.plot.intervals(model, X[1::2], y[1::2], 0.9, ax) is ax
    low, high = model.predict_interval(X[1::2], 0.9).T
    inside = y[1::2][(low <= y[1::2]) & (y[1::2] <= high)]
    assert_allclose(sorted(ax.collections[1].get_offsets()[:, 1]), sorted(inside))


def test_residuals_of_several_quantiles_are_the_medians(ax):
    X, y = standard(rows=500)
    model = boosthuber.RobustBoostRegressor(target=[0.9, 0.5], max_iter=10).fit(X, y)
    drawn = boosthuber.plot.residuals(model, X, y, ax).collections[0].get_offsets()[:, 0]
    assert_allclose(drawn, model.predict(X)[~model.outliers_, 1])


def test_losses(ax):
    assert boosthuber.plot.losses(boosthuber.Huber(delta=2), ax) is ax
    assert (ax.lines[0].get_ydata()[-1], ax.lines[1].get_ydata()[-1]) == (10, 2)
    assert len(boosthuber.plot.losses().get_legend().texts) == 6
