"""What float32 labels and predictions allow, and the factor that keeps XGBoost splitting."""

import numpy as np

from boosthuber._noise.labels import LabelSummary
from boosthuber._utilities.arrays import Array, refuse

_XGBOOST_MIN_GAIN = 1e-6  # XGBoost drops splits that gain less, whatever `gamma` is
_XGBOOST_MAX_SPREAD = 1e14  # its gains, sums of squares, are float32
_LIGHTGBM_INFINITY = np.float32(1e38)  # what LightGBM stores for an infinite label


def require_representable(labels: LabelSummary, xgboost: bool) -> None:
    steps_needed = 16 if xgboost else 2  # XGBoost also keeps its predictions in float32
    too_fine = 0 < labels.spread < steps_needed * float(np.spacing(np.float32(abs(labels.centre))))
    if too_fine or (xgboost and labels.spread > _XGBOOST_MAX_SPREAD):
        raise ValueError(
            f"Labels near {labels.centre:g} with a spread of {labels.spread:g} are beyond the "
            "booster's float32 arithmetic. Centre and scale them, or use "
            "boosthuber.RobustBoostRegressor, which does so in float64."
        )


def refuse_stored_infinity(labels: Array) -> None:
    if len(labels) and max(labels.max(), -labels.min()) == _LIGHTGBM_INFINITY:
        refuse(np.abs(labels) == _LIGHTGBM_INFINITY, "y_true", "finite (LightGBM stored ±1e38)")


def xgboost_gain(typical_residual: float, leaves_per_row: float) -> float:
    """Return the least factor for gradient and Hessian at which real splits pass the fixed bar.

    A larger one would switch off `reg_lambda` and `min_child_weight` more than it must. At this
    one the bar itself stands in for them, the more so the smaller the last tree's leaves were.
    """
    bar = min(max(200 * leaves_per_row, 0.5), 6) * typical_residual**2
    return min(max(1.0, _XGBOOST_MIN_GAIN / bar), 1e30)
