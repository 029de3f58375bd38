"""What a fitted estimator predicts with."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.trainer import Trees
from boosthuber._labels.detector import Distribution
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

    def quantiles(self, X: Any, shares: list[float]) -> Array:
        """Return those of each row's labels that count."""
        assert self.intervals is not None
        return self.intervals.quantiles(X, self.models[self.central].predict(X), shares)

    def of_good_labels(self, with_spike: bool = True) -> "Predictor":
        """Return the one whose quantiles leave out every flagged label."""
        assert self.intervals is not None
        assert self.intervals.unflagged is not None
        levels, _, spike = self.intervals.distribution
        distribution = Distribution(levels, self.intervals.unflagged, spike if with_spike else None)
        return self._replace(intervals=self.intervals._replace(distribution=distribution))
