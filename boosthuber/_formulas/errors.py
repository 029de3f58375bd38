"""Each row's error, for choosing rounds and recipes. They have no units, and are in percent.

XGBoost keeps only six decimals of a custom metric.
"""

import numpy as np

from boosthuber._utilities.arrays import Array

PERCENT = 100
LINEAR_WITHIN = 3  # spreads of the labels
_LEAST_PREDICTION = 0.01  # of the mean; a sum of trees can be negative, which no deviance takes


def robust(r: Array, spread: float) -> Array:
    """Return 100 ln(1 + |r| / (3 spread)): absolute error nearby, next to no slope for far rows."""
    errors = np.abs(r)
    with np.errstate(over="ignore"):
        errors *= 1 / (LINEAR_WITHIN * spread)
    errors = np.log1p(errors.clip(0, 1e30, out=errors), out=errors)
    errors *= PERCENT
    return errors


def absolute_or_less(labels: Array, predictions: Array, spread: float) -> Array:
    return robust(predictions - labels, spread)


def squared(labels: Array, predictions: Array, spread: float) -> Array:
    return PERCENT * ((predictions - labels) / spread) ** 2


def pinball(labels: Array, predictions: Array, share: float, spread: float) -> Array:
    above = (labels - predictions) / spread
    return PERCENT * np.maximum(share * above, (share - 1) * above)


def deviance(labels: Array, predictions: Array, mean: float, power: float) -> Array:
    """Return Tweedie's deviance for a power between 1 and 2, with both in units of `mean`."""
    y = labels / mean
    mu = np.where(predictions > 0, predictions / mean, _LEAST_PREDICTION)
    a, b = 1 - power, 2 - power
    return 2 * PERCENT * (y**b / (a * b) - y * mu**a / a + mu**b / b)
