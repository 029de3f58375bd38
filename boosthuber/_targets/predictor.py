"""What a fitted estimator predicts with."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.trainer import Trees
from boosthuber._targets.intervals import Intervals
from boosthuber._utilities.arrays import Array


class Predictor(NamedTuple):
    models: list[Trees]
    ranks: Array | None
    """Of a list of quantiles, by their levels."""
    central: int
    """The model around which the intervals were fitted."""
    intervals: Intervals | None

    def predict(self, X: Any) -> Array:
        if self.ranks is None:
            return self.models[0].predict(X)
        # Sorting never raises the sum of the pinball losses.
        return np.sort([trees.predict(X) for trees in self.models], axis=0)[self.ranks].T

    def bounds(self, X: Any, coverage: float) -> Array:
        assert self.intervals is not None
        return self.intervals.bounds(X, self.models[self.central].predict(X), coverage)
