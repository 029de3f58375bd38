"""`loss` and `gradient_hessian`: formulas, δ rules and input checks."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import ALL, WITH_DELTA
from sklearn.base import clone

from boosthuber import AutoRobust, Cauchy, Huber, LogCosh, PseudoHuber, SmoothL1, Tukey

Y, PREDICTED = [3, 5, 8], [2.5, 5, 10]
every_loss = pytest.mark.parametrize("kind", WITH_DELTA)
every_objective = pytest.mark.parametrize("kind", ALL)


def at(objective, r, weights=None):
    return objective.gradient_hessian(np.zeros(np.shape(r)), r, weights)


def delta_of(objective, r, weights=None):
    """Huber's largest gradient is δ."""
    gradient = at(objective, r, weights)[0]
    return np.abs(
        gradient if weights is None else gradient[weights > 0] / weights[weights > 0]
    ).max()


def test_worked_values():
    assert_array_equal(Huber(delta=1).loss(Y, PREDICTED), [0.125, 0, 1.5])
    assert_array_equal(Huber(delta=1).gradient_hessian(Y, PREDICTED)[0], [-0.5, 0, 1])
    assert Huber(delta=2).loss(Y, PREDICTED).mean() == pytest.approx(0.7083, abs=1e-4)
    assert SmoothL1(delta=2).loss(Y, PREDICTED).mean() == pytest.approx(0.3542, abs=1e-4)
    assert Huber(delta=1).loss(np.float32([0]), np.float32([10])).dtype == np.float64


def test_log_cosh_neither_overflows_nor_cancels():
    values = LogCosh(delta=1).loss([0, 0, 0], [100, 800, 1e-9])
    assert_allclose(values, [99.3069, 799.3069, 5e-19], rtol=1e-6)


@every_loss
def test_derivatives_match_finite_differences(kind):
    r, step = np.random.default_rng(0).uniform(-8, 8, 500), 1e-4
    r = r[np.abs(np.abs(r) - 2) > 0.01]
    objective = kind(delta=2, hessian="exact")
    below, here, above = (objective.loss(0 * r, r + k * step) for k in (-1, 0, 1))
    gradient, hessian = at(objective, r)
    assert_allclose(gradient, (above - below) / (2 * step), atol=1e-5)
    curvature = (above - 2 * here + below) / step**2
    fallback = 1 / 2 if kind is SmoothL1 else 1
    assert_allclose(hessian, np.where(curvature > 1e-5, curvature, fallback), atol=1e-4)


@every_loss
def test_hessian_modes(kind):
    r = np.array([-300, -2, -1e-20, 0, 0.5, 40])
    unit = 1 / 3 if kind is SmoothL1 else 1
    gradient, irls = at(kind(delta=3, hessian="irls"), r)
    assert_allclose(irls * r, gradient, rtol=1e-6)
    assert irls[3] == pytest.approx(unit)
    assert_array_equal(at(kind(delta=3, hessian="constant"), r)[1], 1)
    assert_allclose(at(kind(delta=3), r)[1], np.maximum(irls, 0.3 * unit), rtol=1e-6)


@every_loss
def test_large_delta_gives_squared_error(kind):
    r = np.array([-3, 1e-12, 2])
    unit = 1e9 if kind is SmoothL1 else 1
    assert_allclose(kind(delta=1e9).loss(0 * r, r) * unit, r**2 / 2, rtol=1e-9)
    assert_allclose(at(kind(delta=1e9), r)[0] * unit, r, rtol=1e-6)


@every_loss
def test_small_delta_gives_absolute_error_or_no_pull(kind):
    r = np.array([-1e200, -3, 2, 1e30])
    objective = kind(delta=1e-9)
    unit = 1 if kind is SmoothL1 else 1e-9
    gradient, hessian = at(objective, r)
    assert np.isfinite(hessian).all()
    assert np.isfinite(objective.loss(0 * r, r)).all()
    if objective.redescending:
        assert_allclose(gradient / unit, 0, atol=1e-8)
    else:
        assert_allclose(gradient / unit, np.sign(r), rtol=1e-6)
        assert_allclose(objective.loss(0 * r, r) / unit, np.abs(r), rtol=1e-8)


@pytest.mark.parametrize("objective", [*(kind() for kind in ALL), Huber(alpha=0.9)], ids=repr)
@pytest.mark.parametrize("rows", [40, 5000])
def test_whole_weights_equal_repeated_rows(objective, rows):
    rng = np.random.default_rng(rows)
    predictions, weights = rng.normal(0, 5, rows), rng.integers(0, 4, rows)
    y = np.where(weights == 0, 1e12, predictions + rng.standard_t(2, rows))
    weighted = objective.gradient_hessian(y, predictions, weights)
    repeated = objective.gradient_hessian(y.repeat(weights), predictions.repeat(weights))
    for one, many in zip(weighted, repeated, strict=True):
        sums = np.bincount(np.arange(rows).repeat(weights), many, rows)
        assert_allclose(one, sums, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("kind", "factor"), [(Huber, 1.345), (Tukey, 4.685), (Cauchy, 2.385)])
def test_default_delta_comes_from_the_mad(kind, factor):
    r = np.random.default_rng(0).normal(3, 2, 1000)
    delta = factor * np.median(np.abs(r - np.median(r))) / 0.6745
    assert_allclose(kind().loss(0 * r, r), kind(delta=delta).loss(0 * r, r), rtol=1e-5)


def test_alpha_is_a_quantile_of_the_absolute_residuals():
    r = np.arange(1.0, 102) * (-1) ** np.arange(101)
    assert delta_of(Huber(alpha=0.9), r) == 91
    assert delta_of(Huber(alpha=1), r) == 101


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("order", ["random", "sorted", "period 2", "period 32768"])
@pytest.mark.parametrize("weighting", ["none", "uneven", "few heavy"])
def test_sampled_quantile_is_within_half_a_percent_in_rank(alpha, order, weighting):
    rng, rows = np.random.default_rng(0), 1 << 19
    r = rng.exponential(size=rows)
    if order != "random":
        r.sort()
    if order.startswith("period"):
        r = r.reshape(int(order.split()[1]), -1).T.ravel()
    weights = {
        "none": None,
        "uneven": r * rng.exponential(size=rows),
        "few heavy": np.where(rng.random(rows) < 0.002, 1e4, 1.0),
    }[weighting]
    delta = delta_of(Huber(alpha=alpha), r, weights)
    assert np.average(r <= delta, weights=weights) == pytest.approx(alpha, abs=0.005)


@every_objective
def test_tied_residuals_do_not_silence_the_others(kind):
    gradient, hessian = at(kind(), np.r_[np.zeros(90), np.geomspace(0.01, 5, 10)])
    assert gradient[90] > 0
    assert (hessian > 0).all()


@every_objective
def test_pure_and_per_target(kind):
    rng = np.random.default_rng(0)
    y, predictions = rng.normal(size=(2, 300, 2)) * [1, 1e4]
    y.flags.writeable = predictions.flags.writeable = False
    objective = kind()
    together = objective.gradient_hessian(y, predictions)
    objective(y[:, 0], predictions[:, 1])
    for k in range(2):
        alone = objective.gradient_hessian(y[:, k], predictions[:, k])
        assert_array_equal(np.array(together)[:, :, k], alone)
        assert_array_equal(
            objective.loss(y, predictions)[:, k], objective.loss(y[:, k], predictions[:, k])
        )


def test_large_offsets_cost_no_digits():
    assert_allclose(Huber(delta=1).gradient_hessian([1e12], [1e12 + 0.25])[0], 0.25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ({"delta": x}, "delta must be a finite number above 0")
            for x in (0, -1, np.inf, np.nan, "1")
        ),
        *(({"alpha": x}, r"alpha must be a number in \(0, 1\]") for x in (0, 1.1, np.nan)),
        ({"delta": 1, "alpha": 0.5}, "delta or alpha, not both"),
        ({"hessian": "newton"}, "hessian must be one of .*irls"),
        ({"fit_intercept": "no"}, "fit_intercept must be True or False"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ValueError, match=message):
        PseudoHuber(**arguments)


@every_objective
@pytest.mark.parametrize(
    ("y", "predictions", "weights", "message"),
    [
        ([1, 2], [1, 2, 3], None, "y_true and y_pred must have the same shape"),
        ([1, 2], [[1], [2]], None, "y_true and y_pred must have the same shape"),
        ([1, 2], [1, 2], [1], r"sample_weight must have shape \(2,\)"),
        ([1, 2], [1, 2], [1, -1], "sample_weight must be finite and not negative"),
        ([1, 2], [1, 2], [0, 0], "sample_weight must not be zero for all rows"),
        ([1, np.nan], [1, 2], None, "y_true must be finite.*row 1"),
        ([1, 2], [np.inf, 2], None, "y_pred must be finite.*row 0"),
        (["a", "b"], [1, 2], None, "y_true must hold real numbers"),
        ([], [], None, "at least one row"),
    ],
)
def test_bad_input(kind, y, predictions, weights, message):
    for call in (kind().gradient_hessian, kind()):
        with pytest.raises(ValueError, match=message):
            call(y, predictions, weights)


@every_objective
def test_copies_are_equal_and_hold_no_state(kind):
    objective = kind(fit_intercept=False)
    size = len(pickle.dumps(objective))
    objective(np.arange(5000.0), np.ones(5000))
    assert len(pickle.dumps(objective)) == size
    for other in (
        pickle.loads(pickle.dumps(objective)),
        copy.deepcopy(objective),
        clone(objective),
    ):
        assert other == objective != kind()


def test_auto_robust_loss_is_squared_nearby_and_levels_off():
    r = np.r_[np.random.default_rng(0).normal(size=2000), 0.05, 1e3, 1e6]
    near, far, farther = AutoRobust().loss(-r, 0 * r)[-3:]
    assert near == pytest.approx(0.05**2 / 2, rel=0.01)
    assert 5 < far < farther < 3 * far


def test_repr():
    assert repr(Huber()) == "Huber()"
    assert repr(Tukey(alpha=0.9, fit_intercept=False)) == "Tukey(alpha=0.9, fit_intercept=False)"


def test_import_loads_no_booster():
    code = "import boosthuber, sys; print({'xgboost', 'lightgbm', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
