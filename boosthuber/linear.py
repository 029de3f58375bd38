"""Robust linear regression by iteratively reweighted least squares."""

import math
import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boosthuber._utilities.arrays import Array, as_floats, require_finite
from boosthuber.objectives import DeltaObjective, Huber

_MAX_STEPS = 1000
_TOLERANCE = 1e-6  # of the typical residual; the weights are float32


def fit_linear(
    X: ArrayLike, y: ArrayLike, loss: DeltaObjective, l2: float = 0.0
) -> tuple[float, NDArray[np.float64]]:
    """Minimise Σ loss + l2/2 · |coefficients|², and return `(intercept, coefficients)`.

    The intercept is not penalised. An adaptive δ is taken anew at each step. `Tukey` and `Cauchy`
    have local minima, so they start from a Huber fit.

    >>> x = np.arange(10.0)
    >>> intercept, (slope,) = fit_linear(x, np.where(x == 4, 100, 1 + 2 * x), Huber())
    >>> print(f"{intercept:.3f} + {slope:.3f} x")
    1.000 + 2.000 x
    """
    if not isinstance(loss, DeltaObjective):
        raise ValueError(f"loss must be a δ-based objective such as Huber(), got {loss!r}")
    if not 0 <= l2 < math.inf:
        raise ValueError(f"l2 must be a finite number of at least 0, got {l2!r}")
    features, labels = (as_floats(v, name).astype(np.float64) for v, name in ((X, "X"), (y, "y")))
    features = features[:, None] if features.ndim == 1 else features
    if features.ndim != 2 or labels.shape != features.shape[:1] or not labels.size:
        raise ValueError(
            "X must have shape (rows, features) and y (rows,), with at least one row; "
            f"got {features.shape} and {labels.shape}"
        )
    require_finite(features, "X")
    require_finite(labels, "y")

    centre = float(np.median(labels))
    labels -= centre
    fit = _weighted_ridge(features, labels, np.ones(len(labels)), l2)
    for stage in [Huber(), loss] if loss.redescending else [loss]:
        fit = _reweight(features, labels, replace(stage, hessian="irls"), l2, fit)
    return fit[0] + centre, fit[1]


def _reweight(
    X: Array, y: Array, loss: DeltaObjective, l2: float, fit: tuple[float, Array]
) -> tuple[float, Array]:
    predictions = fit[0] + X @ fit[1]
    rounding = 1e-13 * np.median(np.abs(y))
    for _ in range(_MAX_STEPS):
        weights = loss.gradient_hessian(y, predictions)[1].astype(np.float64)
        if not weights.any():
            raise ValueError(f"every residual lies beyond δ, so {loss!r} has no row left to fit")
        fit = _weighted_ridge(X, y, weights, l2)
        before, predictions = predictions, fit[0] + X @ fit[1]
        typical = np.median(np.abs(predictions - y))
        if np.abs(predictions - before).mean() <= _TOLERANCE * typical + rounding:
            return fit
    warnings.warn(
        f"fit_linear did not converge in {_MAX_STEPS} steps", RuntimeWarning, stacklevel=3
    )
    return fit


def _weighted_ridge(X: Array, y: Array, weights: Array, l2: float) -> tuple[float, Array]:
    x_mean, y_mean = np.average(X, axis=0, weights=weights), np.average(y, weights=weights)
    root = np.sqrt(weights)
    design, target = (X - x_mean) * root[:, None], (y - y_mean) * root
    if l2:
        design = np.vstack([design, math.sqrt(l2) * np.eye(X.shape[1])])
        target = np.concatenate([target, np.zeros(X.shape[1])])
    # Columns of equal length, so that their units do not decide which ones count as redundant.
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths <= 1e-14 * np.abs(x_mean) * np.linalg.norm(root)] = np.inf
    coefficients = np.linalg.lstsq(design / lengths, target, rcond=None)[0] / lengths
    return float(y_mean - x_mean @ coefficients), coefficients
