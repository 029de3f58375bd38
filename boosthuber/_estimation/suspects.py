"""Which labels are wrong, judged from a finished model's residuals.

Training can afford to ignore a real but extreme label; a list of errors and a mean cannot. So
this is a second mixture, in which the good labels' tail on each side of the prediction is chosen
by likelihood, from as short as a Gaussian's to as long as a log-normal's.
"""

import math
from typing import NamedTuple

import numpy as np

from boosthuber._noise.bins import PredictionBins
from boosthuber._noise.contamination import BadLabels
from boosthuber._training.mixture import OVERFIT_ALLOWANCE
from boosthuber._training.thresholds import NORMAL_MAD
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import quantile

_STEPS = 12


class _Tail(NamedTuple):
    """The density of |z| under which (bent |z| / width) ** power is the negative log."""

    bend: float | None
    """If given, |z| is bent to ln(1 + |z| / bend). With power 2, a log-normal's tail."""
    power: float
    width: float = 1.0

    def _bent(self, z: Array) -> Array:
        return np.log1p(np.abs(z) / self.bend) if self.bend else np.abs(z)

    def fitted(self, z: Array, weights: Array) -> "_Tail":
        # One imagined row at z = 1 keeps the width defined on a side that has no rows.
        moment = np.average(self._bent(np.r_[z, 1]) ** self.power, weights=np.r_[weights, 1])
        least = 0.3 * float(self._bent(np.ones(1))[0]) ** self.power
        return self._replace(width=(self.power * max(moment, least)) ** (1 / self.power))

    def log_density(self, z: Array) -> Array:
        constant = math.log(2 * self.width * math.gamma(1 + 1 / self.power))
        stretch = np.log(np.abs(z) + self.bend) if self.bend else 0
        return -((self._bent(z) / self.width) ** self.power) - stretch - constant


def _best_tail(z: Array, weights: Array) -> _Tail:
    shapes = [
        *(_Tail(bend, 2) for bend in (0.25, 0.5, 1, 2, 4, 16)),
        *(_Tail(None, p) for p in (0.75, 1)),
    ]
    tails = [shape.fitted(z, weights) for shape in shapes]
    return max(tails, key=lambda tail: (weights * tail.log_density(z)).sum())


class Suspects:
    """Fitted on a sample of scaled labels (median 0, spread 1) and their predictions.

    If the labels are `tied`, those at exactly 0 are real, and the others are judged by each other.
    """

    def __init__(self, counts: Array, labels: Array, predictions: Array, *, tied: bool) -> None:
        self._tied = tied
        if tied and np.count_nonzero(labels) >= 10:
            counts, labels, predictions = (x[labels != 0] for x in (counts, labels, predictions))
        levels = PredictionBins(predictions, counts)
        self._bad = BadLabels(labels, counts, 0.0)
        self._knots = levels.knots
        r = labels - predictions
        good = np.ones(len(r))
        for step in range(_STEPS):
            self.scale = quantile(np.abs(r), 0.5, counts * (good + 1e-3)) / NORMAL_MAD
            scales = levels.quantiles(np.abs(r), 0.5, good + 1e-3) / NORMAL_MAD
            self._scales = np.maximum(scales, max(0.05 * self.scale, 1e-3))
            # As in training, allow for residuals that overfitting has shrunk.
            self._widened = self._scales * np.maximum(1, 1 / self._scales) ** OVERFIT_ALLOWANCE
            z = r / np.interp(predictions, self._knots, self._widened)
            weights = counts * good * (np.abs(z) < 3 if step == 0 else 1)
            self._below, self._above = (
                _best_tail(z[side], weights[side]) for side in (z < 0, z > 0)
            )
            misfit = np.exp(self._log_misfit(labels, predictions).clip(max=600))
            good = self._bad.learn(misfit, levels)

    def scales(self, predictions: Array) -> Array:
        """Return the good labels' noise scale at each prediction."""
        return np.interp(predictions, self._knots, self._scales)

    def _log_misfit(self, labels: Array, predictions: Array) -> Array:
        scales = np.interp(predictions, self._knots, self._widened)
        z = (labels - predictions) / scales
        density = np.where(z < 0, self._below.log_density(z), self._above.log_density(z))
        widths = self._bad.widths.take(self._bad.grid.cells(labels))
        return -density - np.log(np.maximum(widths / scales, 1))

    def log_odds(self, labels: Array, predictions: Array) -> Array:
        """Return the log of the odds that each label is wrong."""
        prior = self._bad.odds().take(self._bad.grid.cells(labels))
        odds = self._log_misfit(labels, predictions) + np.log(prior)
        return np.where(self._tied & (labels == 0), np.minimum(odds, 0), odds)
