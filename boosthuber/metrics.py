"""An early-stopping metric that wrong validation labels cannot steer."""

from typing import Any

import numpy as np

from boosthuber._boosters.callers import xgboost_communicator
from boosthuber._boosters.calls import is_native, read_call
from boosthuber._noise.labels import summarise
from boosthuber._training.derivatives import quiet_overflow
from boosthuber._utilities.arrays import Array, Rows, blocks, residuals
from boosthuber._utilities.communicator import ALONE, Communicator
from boosthuber._utilities.sample import Sample

NAME = "robust_error"
PERCENT = 100  # XGBoost keeps only six decimals of a custom metric


def row_errors(r: Array, spread: float) -> Array:
    """Return ln(1 + |r| / (3 spread)): absolute error nearby, next to no slope for far rows."""
    errors = np.abs(r)
    errors *= 1 / (3 * spread)
    return np.log1p(errors.clip(0, 1e30, out=errors), out=errors)


def robust_error(rows: Rows, communicator: Communicator) -> float:
    """Return the weighted mean of `row_errors`, in percent, averaged over the targets.

    The spread comes from the labels alone, so that values are comparable from round to round.
    """
    sample = Sample(len(rows.labels), rows.weights, communicator, 4096)
    sums = np.zeros(2)
    for target in rows.targets():
        labels = summarise(target.labels, rows.weights, sample, communicator)
        spread = labels.spread or abs(labels.centre) or 1.0
        for block in blocks(len(target.labels)):
            with quiet_overflow():
                r = residuals(target.predictions[block], target.labels[block], target)
                errors = row_errors(r, spread)
            if rows.weights is None:
                sums += errors.sum(dtype=np.float64), len(errors)
            else:
                weights = rows.weights[block]
                sums += (errors * weights).sum(dtype=np.float64), weights.sum(dtype=np.float64)
    error, weight = communicator.allreduce(sums)
    return float(PERCENT * error / weight)


class XGBoostMetric:
    """The robust error in the shapes that `xgboost.train` and `XGBRegressor` expect."""

    def __init__(self) -> None:
        self.__name__ = NAME

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        value = robust_error(read_call(first, second, sample_weight), xgboost_communicator())
        return (NAME, value) if is_native(second) else value

    def __repr__(self) -> str:
        return "XGBoostMetric()"


class LightGBMMetric:
    """The robust error in the shape that `lightgbm.train` and `LGBMRegressor` expect."""

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> tuple[str, float, bool]:
        return NAME, robust_error(read_call(first, second, sample_weight), ALONE), False

    def __repr__(self) -> str:
        return "LightGBMMetric()"
