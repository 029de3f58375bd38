import numpy as np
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
    y[-1] = np.nan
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


def test_audit_spreads_skewed_labels_and_keeps_wild_ones_on_the_edge(ax):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 1))
    y = np.exp(8 * X[:, 0]) * rng.lognormal(0, 0.1, 3000)
    y[:100] *= 100
    y[100:102] = 1e300, -1e300
    found = boosthuber.audit(X, y)
    assert boosthuber.plot.audit(found, ax) is ax
    good, wrong, above, below = (np.asarray(each.get_offsets()) for each in ax.collections)
    shares = (ax.transData - ax.transAxes).transform(good)
    assert (np.subtract(*np.quantile(shares, [0.75, 0.25], axis=0)) > 0.25).all()
    assert len(wrong) >= 100
    assert (below[0, 1], above[0, 1]) == ax.get_ylim()
    with pytest.raises(ValueError, match="found 0 series"):
        boosthuber.plot.series(found)


def test_comparison(ax):
    settings = {"boosters": ["lightgbm"], "corruptions": [], "objectives": ["huber"], "repeats": 1}
    result = boosthuber.compare(*standard(rows=200), **settings)
    assert boosthuber.plot.comparison(result, ax=ax) is ax
    drawn = sorted(bar.get_width() for bar in ax.patches)
    assert_allclose(drawn, sorted(record["excess"] for record in result.records))
    with pytest.raises(ValueError, match="fault must be one of"):
        boosthuber.plot.comparison(result, "10% mixed")
