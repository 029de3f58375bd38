"""An early-stopping metric that wrong validation labels cannot steer."""

from typing import Any

import numpy as np

from boosthuber._boosters.callers import xgboost_communicator
from boosthuber._boosters.calls import is_native, read_call
from boosthuber._formulas import errors
from boosthuber._noise.labels import summarise
from boosthuber._training.derivatives import quiet_overflow
from boosthuber._utilities.arrays import Rows, blocks, residuals
from boosthuber._utilities.communicator import ALONE, Communicator
from boosthuber._utilities.sample import Sample

NAME = "robust_error"


def robust_error(rows: Rows, communicator: Communicator) -> float:
    """Return the weighted mean of `errors.robust`, averaged over the targets.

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
                by_row = errors.robust(r, spread)
            if rows.weights is None:
                sums += by_row.sum(dtype=np.float64), len(by_row)
            else:
                weights = rows.weights[block]
                sums += (by_row * weights).sum(dtype=np.float64), weights.sum(dtype=np.float64)
    error, weight = communicator.allreduce(sums)
    return float(error / weight)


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
