"""The traits of the two boosters, and how to tell which of them is calling."""

import math
import sys

import numpy as np

from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array

LIGHTGBM = Traits(
    default_start=0.0,
    moves_without_split=False,
    counts_rows_by_hessian=True,
    min_gain=0.0,
    float32_steps=2,
    max_spread=math.inf,
)
# XGBoost keeps its predictions and its gains, which are sums of squares, in float32.
_XGBOOST = Traits(
    default_start=0.5,
    moves_without_split=True,
    counts_rows_by_hessian=False,
    min_gain=1e-6,
    float32_steps=16,
    max_spread=1e14,
)


def xgboost_traits() -> Traits:
    """XGBoost 3.5 dropped the fixed bar on a split's gain."""
    version = getattr(sys.modules.get("xgboost"), "__version__", "0.0")
    has_bar = tuple(map(int, version.split(".")[:2])) < (3, 5)
    return _XGBOOST if has_bar else _XGBOOST._replace(min_gain=0.0)


def guess_traits(predictions: Array) -> Traits:
    """XGBoost passes float32 predictions, and LightGBM float64 ones."""
    return xgboost_traits() if predictions.dtype == np.float32 else LIGHTGBM
