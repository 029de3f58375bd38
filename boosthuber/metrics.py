"""Early-stopping metrics that wrong validation labels cannot steer."""

from typing import Any

import numpy as np

from boosthuber._boosters.callers import xgboost_communicator
from boosthuber._boosters.calls import is_native, read_call
from boosthuber._formulas import errors
from boosthuber._noise.gaps import FAR, LabelGaps
from boosthuber._noise.labels import summarise
from boosthuber._training.derivatives import quiet_overflow
from boosthuber._training.quantile import suspects_pull
from boosthuber._utilities.arrays import Array, Rows, blocks, residuals
from boosthuber._utilities.communicator import ALONE, Communicator
from boosthuber._utilities.sample import Sample

NAME, QUANTILE_NAME = "robust_error", "robust_pinball"


def robust_error(rows: Rows, communicator: Communicator, level: float | None = None) -> float:
    """Return the weighted mean of each row's error, averaged over the targets.

    That is `errors.robust`, or with a `level` the pinball loss. Spread and suspects come from the
    labels alone, so that values are comparable from round to round.
    """
    sample = Sample(len(rows.labels), rows.weights, communicator, 4096)
    sums = np.zeros(2)
    for target in rows.targets():
        labels = summarise(target.labels, rows.weights, sample, communicator)
        spread = labels.spread or abs(labels.centre) or 1.0
        gaps = None if level is None else LabelGaps.of(sample.take(target.labels), sample.share)
        for block in blocks(len(target.labels)):
            with quiet_overflow():
                r = residuals(target.predictions[block], target.labels[block], target)
                by_row = errors.robust(r, spread)
                if level and gaps:
                    by_row = _pinball(r, level, spread, gaps.kinds(target.labels[block]), by_row)
            if rows.weights is None:
                sums += by_row.sum(dtype=np.float64), len(by_row)
            else:
                weights = rows.weights[block]
                sums += (by_row * weights).sum(dtype=np.float64), weights.sum(dtype=np.float64)
    error, weight = communicator.allreduce(sums)
    return float(error / weight)


def _pinball(r: Array, level: float, spread: float, kinds: Array, robust: Array) -> Array:
    """Codes do not count, and labels beyond a gap as little as they do in training."""
    plain = errors.pinball(np.zeros(len(r)), r, level, spread)
    return np.where(kinds < FAR, plain, (kinds == FAR) * suspects_pull(level) * robust)


class _Metric:
    level: float | None = None  # stored wrappers hold metrics without one

    def __init__(self, level: float | None = None) -> None:
        self.level, self.__name__ = level, NAME if level is None else QUANTILE_NAME

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.level or ''})"


class XGBoostMetric(_Metric):
    """The robust error in the shapes that `xgboost.train` and `XGBRegressor` expect."""

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        rows = read_call(first, second, sample_weight)
        value = robust_error(rows, xgboost_communicator(), self.level)
        return (self.__name__, value) if is_native(second) else value


class LightGBMMetric(_Metric):
    """The robust error in the shape that `lightgbm.train` and `LGBMRegressor` expect."""

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> tuple[str, float, bool]:
        value = robust_error(read_call(first, second, sample_weight), ALONE, self.level)
        return NAME if self.level is None else QUANTILE_NAME, value, False
