import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import WITH_DELTA

from boosthuber import AutoRobust, Huber, Tukey, fit_linear


def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = 5 + X @ [1, -2, 0.5] + rng.normal(size=200)
    y[:20] += 30
    return X, y


def test_the_classic_line():
    x = np.linspace(0, 10, 30)
    y = 1 + 0.5 * x + np.random.default_rng(0).normal(0, 0.5, 30)
    y[-3:] -= 6
    assert_allclose(np.r_[fit_linear(x, y, Huber(delta=1e9))], [1.931, 0.182], atol=5e-4)
    assert_allclose(np.r_[fit_linear(x, y, Huber())], [1.134, 0.442], atol=5e-4)


@pytest.mark.parametrize(("kind", "norm"), [(Huber, "HuberT"), (Tukey, "TukeyBiweight")])
def test_matches_statsmodels(kind, norm):
    sm = pytest.importorskip("statsmodels.api")
    X, y = problem()
    model = sm.RLM(y, sm.add_constant(X), M=getattr(sm.robust.norms, norm)())
    # Its default scale is the MAD about zero; ours is about the median.
    theirs = model.fit(scale_est=lambda _, r: sm.robust.mad(r), conv="coefs")
    assert_allclose(np.r_[fit_linear(X, y, kind())], theirs.params, atol=1e-4)


@pytest.mark.parametrize("kind", WITH_DELTA)
def test_penalised_solution_is_stationary_and_spares_the_intercept(kind):
    X, y = problem()
    loss = kind(delta=4)
    intercept, coefficients = fit_linear(X, y + 1e6, loss, l2=50)
    gradient = loss.gradient_hessian(y + 1e6, intercept + X @ coefficients)[0]
    assert_allclose(np.r_[gradient.sum(), gradient @ X + 50 * coefficients], 0, atol=2e-3)


def test_units_of_columns_and_constant_columns_do_not_matter():
    X, y = problem()
    units = np.array([1e-9, 1, 1e9])
    intercept, coefficients = fit_linear(np.c_[X * units, np.full(200, 0.1)], y, Huber())
    assert_allclose(
        np.r_[intercept, coefficients[:3] * units], np.r_[fit_linear(X, y, Huber())], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": AutoRobust()}, "δ-based"),
        ({"l2": -1}, "l2 must be"),
        ({"y": [1, 2]}, "X must have shape"),
        ({"X": np.full((200, 1), np.nan)}, "X must be finite"),
    ],
)
def test_bad_input(change, message):
    X, y = problem()
    with pytest.raises(ValueError, match=message):
        fit_linear(**{"X": X, "y": y, "loss": Huber()} | change)
