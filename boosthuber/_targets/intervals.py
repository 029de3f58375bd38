"""Intervals for new rows, from the residuals of rows that were held out."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data
from boosthuber._labels.assessment import Assessment
from boosthuber._labels.detector import CrossFit, Detector, Distribution
from boosthuber._labels.fitting import residual_quantiles, with_size_models
from boosthuber._labels.noise import Levels
from boosthuber._labels.pilot import Pilot
from boosthuber._targets.coverage import ByCategory, by_category, recalibration
from boosthuber._targets.judged import Judged
from boosthuber._targets.training import Model, Unseen
from boosthuber._utilities.arrays import Array

_FEWEST_ROWS = 100  # held out, to calibrate on them alone
_CLEARLY_NARROWER = 0.9  # the pilot's four models gain about this by being averaged
_PILED_SHARE, _PILED_ROWS = 0.002, 3  # of the labels at an end, which make it a floor or a cap


class Intervals(NamedTuple):
    cross_fit: CrossFit
    """Without models of the label, the intervals lie around the final model."""
    distribution: Distribution
    categories: list[ByCategory]
    reach: float = np.inf
    """The labels' range. No bound lies further from its centre."""
    typical: bool = False
    """Whether the final model predicts the typical label, which every interval then holds."""

    @classmethod
    def of(cls, detector: Detector) -> "Intervals":
        return cls(detector.cross_fit, detector.distribution, [])

    def bounds(self, X: Any, predictions: Array, coverage: float) -> Array:
        expected = self.cross_fit.averaged(X, predictions)
        shares = [(1 - coverage) / 2, (1 + coverage) / 2]
        bounds = self.distribution.at(X, expected, shares, recalibration(X, self.categories))
        centres = expected.predictions[:, None]
        low, high = bounds.clip(centres - self.reach, centres + self.reach).T
        if self.typical:
            low, high = np.minimum(low, predictions), np.maximum(high, predictions)
        return np.column_stack([low, high])


def fit_intervals(found: Assessment, sample: Judged, model: Model, typical: bool) -> Intervals:
    """Build them around the final model, unless the pilot's models are as good."""
    detector, pilot, expected = found.fit.detector, found.pilot, found.fit.expected
    cross_fit, levels = detector.cross_fit, detector.levels
    used = _off_the_spike(detector, pilot.rows) & ~sample.aside
    used = used if used.any() else found.fit.used
    if model.unseen and _is_better(model.unseen(False), detector):
        rows, predictions = model.unseen(True)
        pilot = Pilot.on(pilot.trainer, rows._replace(time=None, groups=None), seed=0)
        used, step = _off_the_spike(detector, rows), detector.values.step
        levels = Levels.fit(rows.y[used], predictions[used], pilot.rows.counts[used], step)
        cross_fit, expected = with_size_models(pilot, [], predictions, levels, used)
    labels = sample.data.y[~sample.aside]
    quantiles = residual_quantiles(pilot, levels, expected, used)._replace(
        lowest=_floor_of(labels), highest=-_floor_of(-labels)
    )
    shares = quantiles.shares_below(levels.standardised(pilot.rows.y, *expected), expected[0])
    return Intervals(
        cross_fit._replace(keys=cross_fit.keys[:0], folds=cross_fit.folds[:0]),
        Distribution(levels, quantiles, detector.spike),
        by_category(pilot.rows.take(used).X, shares[used]),
        float(np.ptp(labels)),
        typical,
    )


def _off_the_spike(detector: Detector, rows: Data) -> Array:
    return rows.y != (detector.spike.value if detector.spike else np.nan)


def _is_better(unseen: Unseen, detector: Detector) -> bool:
    used = _off_the_spike(detector, unseen.rows)
    if np.count_nonzero(used) < _FEWEST_ROWS:
        return False
    if unseen.rows.time is not None:  # the pilot's models have seen what came later
        return True
    rows = unseen.rows.take(used)
    ours, pilots = (
        np.minimum(sizes := np.abs(rows.y - predictions), np.quantile(sizes, 0.95)).mean()
        for predictions in (unseen.predictions[used], detector.cross_fit.out_of_fold(rows.X)[0])
    )
    return bool(ours < _CLEARLY_NARROWER * pilots)


def _floor_of(labels: Array) -> float:
    """Return the lowest label if labels pile up on it, or else 0 if none is negative."""
    lowest = float(labels.min())
    if np.count_nonzero(labels == lowest) >= max(_PILED_ROWS, _PILED_SHARE * len(labels)):
        return lowest
    return 0.0 if lowest >= 0 else -np.inf
