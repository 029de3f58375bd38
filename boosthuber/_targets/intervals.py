"""Intervals for new rows, from the residuals of rows that were held out."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data, InMemory
from boosthuber._labels.assessment import Assessment
from boosthuber._labels.detector import CrossFit, Detector, Distribution, Expected
from boosthuber._labels.fitting import residual_quantiles, with_size_models
from boosthuber._labels.noise import Levels, Quantiles
from boosthuber._labels.pilot import Pilot
from boosthuber._targets.coverage import ByCategory, by_category, recalibration
from boosthuber._targets.deciles import Deciles
from boosthuber._targets.judged import Judged
from boosthuber._targets.targets import Unseen
from boosthuber._targets.training import Model
from boosthuber._utilities.arrays import Array

_FEWEST_ROWS = 100  # held out, to calibrate on them alone
_CLEARLY_NARROWER = 0.9  # the pilot's four models gain about this by being averaged
_PILED_SHARE, _PILED_ROWS = 0.002, 3  # of the labels at an end, which make it a floor or a cap


class Intervals(NamedTuple):
    expectation: CrossFit | Deciles
    """Gives each row's centre and widening, from its features and the final prediction."""
    distribution: Distribution
    categories: list[ByCategory]
    reach: float = np.inf
    """The labels' range. No bound lies further from its centre."""
    typical: bool = False
    """Whether the final model predicts the typical label, which every interval then holds."""
    unflagged: Quantiles | None = None
    """The distribution's, without the labels that are flagged and yet count."""

    @classmethod
    def of(cls, detector: Detector) -> "Intervals":
        return cls(detector.cross_fit, detector.distribution, [])

    def quantiles(self, X: Any, predictions: Array, shares: list[float]) -> Array:
        """Return a column for each share."""
        expected = self.expectation.of_new_rows(X, predictions)
        found = self.distribution.at(X, expected, shares, recalibration(X, self.categories))
        centres = expected.predictions[:, None]
        found = found.clip(centres - self.reach, centres + self.reach)
        for column, share in zip(found.T, shares, strict=True):
            if self.typical and share != 0.5:
                (np.minimum if share < 0.5 else np.maximum)(column, predictions, out=column)
        return found


class _Calibration(NamedTuple):
    """Rows that were held out, and what was expected of them."""

    pilot: Pilot
    used: Array
    expected: Expected
    levels: Levels
    expectation: CrossFit | Deciles


def fit_intervals(found: Assessment, sample: Judged, model: Model, typical: bool) -> Intervals:
    """Build them around the final model, unless the pilot's models are as good."""
    detector = found.fit.detector
    if model.unseen and _is_better(model.unseen(False), detector):
        calibration = _around_final(found, sample, model, model.unseen(True))
    else:
        calibration = _around_pilot(found, sample)
    pilot, used, expected, levels, expectation = calibration
    labels = sample.data.y[~sample.aside]
    judged = (
        found.pilot_verdicts if pilot is found.pilot else found.verdicts_on(pilot.rows, InMemory())
    )
    good = used & (judged.reasons == 0)
    quantiles, unflagged = (
        residual_quantiles(pilot, levels, expected, rows)._replace(
            lowest=_floor_of(labels), highest=-_floor_of(-labels)
        )
        for rows in (used, good if good.any() else used)
    )
    shares = quantiles.shares_below(levels.standardised(pilot.rows.y, *expected), expected[0])
    # How a series has drifted of late says little of how it will.
    lasting = sample.data.time is None
    categories = by_category(pilot.rows.take(used).X, shares[used]) if lasting else []
    distribution = Distribution(levels, quantiles, detector.spike)
    return Intervals(
        expectation, distribution, categories, float(np.ptp(labels)), typical, unflagged
    )


def _around_pilot(found: Assessment, sample: Judged) -> _Calibration:
    detector = found.fit.detector
    used, models = _off_the_spike(detector, sample.data) & ~sample.aside, detector.cross_fit
    used = used if used.any() else found.fit.used
    models = models._replace(keys=models.keys[:0], folds=models.folds[:0])
    return _Calibration(found.pilot, used, found.fit.expected, detector.levels, models)


def _around_final(found: Assessment, sample: Judged, model: Model, unseen: Unseen) -> _Calibration:
    detector, (rows, predictions) = found.fit.detector, unseen
    pilot = Pilot.on(found.pilot.trainer, rows._replace(time=None, groups=None), seed=0)
    used, step = _off_the_spike(detector, rows), detector.values.step
    levels = Levels.fit(rows.y[used], predictions[used], pilot.rows.counts[used], step)
    if rows.time is None:
        sizes, expected = with_size_models(pilot, [], predictions, levels, used)
        return _Calibration(pilot, used, expected, levels, sizes)
    # The stopped model lags behind the latest rows, which the final one has learned.
    scale, unbiased = levels.scale, np.zeros(len(levels.biases))
    lag = np.median((scale.scaled(rows.y) - scale.scaled(predictions))[used])
    predictions = scale.unscaled(scale.scaled(predictions) + lag)
    levels = levels._replace(biases=unbiased)
    past = found.pilot.rows.take(_off_the_spike(detector, sample.data) & ~sample.aside)
    deciles = Deciles.fit(found.pilot, past, model.trained.trees.predict(past.X), levels, step)
    return _Calibration(pilot, used, deciles.of_new_rows(rows.X, predictions), levels, deciles)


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
