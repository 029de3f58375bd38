"""The rule behind `AutoRobust`: each label is good or bad, and bad ones lose their vote.

Good labels follow a Student t around the prediction, with a scale that depends on the
prediction's level. Bad labels follow a learned density of the label itself. docs/method.md
explains each part and what it is for.
"""

import math
from typing import Any

import numpy as np

from boosthuber._formulas.losses import clipped, huber_slope
from boosthuber._noise.bins import PredictionBins, Refresh
from boosthuber._noise.contamination import BadLabels
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._training.thresholds import collapse_floor
from boosthuber._utilities.arrays import Array, Rows, residuals
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import ONE, ZERO, compiled
from boosthuber._utilities.sample import Sample

# These, and the numbers in the formulas below, were chosen on the main and tuning suites.
OVERFIT_ALLOWANCE = 0.4  # how far, on a log scale, the noise is widened toward the labels' spread
_DELTA_IN_SCALES = 1.8
_QUIETEST_LEVEL = 0.08  # of the overall scale
_LASTING_PULL = 0.06  # of a suspect row, against a good one's
_PULL_FADES_OVER = 0.225  # in summed learning rates: about two rounds at 0.1
_SAMPLE_SIZE = 16_384
_DEGREES = 7  # of freedom of the t; its density then falls with a fourth power, two squarings
_PEAK = math.gamma(4) / math.gamma(3.5) / math.sqrt(_DEGREES * math.pi)
_SCALE_SHARE, _T_AT_THAT_SHARE = 0.575, 0.847  # P(|t| < 0.847) = 0.575
_LEAST_HESSIAN, _SUSPECT_HESSIAN = np.float32(0.33), np.float32(0.85)


@compiled
def _misfit(deviation: Any, noise: Any, bin_width: Any) -> Any:
    """Return one over the probability of the label's bin if the label is good."""
    z = deviation / noise
    base = clipped(np.float32(_DEGREES) + z * z, ZERO, np.float32(1e8))
    square = base * base
    # A bin narrower than the noise, such as a repeated value, counts as one noise wide.
    narrowness = clipped(noise / bin_width, ZERO, ONE)
    return square * square * narrowness * np.float32(1 / (_PEAK * _DEGREES**4))


@compiled
def _misfits(deviations: Array, noise: Array, bin_widths: Array) -> Array:
    misfits = np.empty(len(deviations), np.float32)
    for i in range(len(misfits)):
        misfits[i] = _misfit(deviations[i], noise[i], bin_widths[i])
    return misfits


@compiled
def _write(
    r: Array,
    cells: Array,
    by_level: tuple[Array, ...],
    label_cells: Array,
    by_label: tuple[Array, ...],
    pulls: tuple[Any, Any],
    gradient: Array,
    hessian: Array,
) -> None:
    (lags, noise, deltas, weights), (widths, odds), (pull, drift) = by_level, by_label, pulls
    # Look-ups first, a few rows at a time, so that the arithmetic after them is vectorised.
    found = np.empty((6, 512), np.float32)
    for first in range(0, len(r), 512):
        part = slice(first, first + 512)
        level, label, rs, g, h = (
            cells[part],
            label_cells[part],
            r[part],
            gradient[part],
            hessian[part],
        )
        for i in range(len(rs)):
            at, on = level[i], label[i]
            found[0, i], found[1, i], found[2, i] = lags[at], noise[at], deltas[at]
            found[3, i], found[4, i], found[5, i] = weights[at], widths[on], odds[on]
        for i in range(len(rs)):
            lag, delta, weight = found[0, i], found[2, i], found[3, i]
            against = ONE + found[5, i] * _misfit(rs[i] - lag, found[1, i], found[4, i])
            vote = ONE / (against * against)  # P(good)², which is strict with the doubtful
            suspect = (ONE - vote) * pull
            slope, curvature = huber_slope(rs[i] - lag, delta, _LEAST_HESSIAN)
            slope += lag * curvature
            g[i] = weight * (slope * (vote + suspect) - delta * drift)
            h[i] = weight * (curvature * vote + suspect * _SUSPECT_HESSIAN)


class Mixture:
    least_request = 0.0

    def __init__(self, rows: Rows, communicator: Communicator, labels: LabelSummary) -> None:
        self._summary = labels
        self._sample = Sample(len(rows.labels), rows.weights, communicator, _SAMPLE_SIZE)
        self._labels = self._sample.take(rows.labels)
        self._counts = self._sample.counts()
        self._bad = BadLabels(self._labels, self._counts, labels.centre)
        self._good = np.ones(self._sample.size)
        self._refresh = Refresh()
        self._passes = 4  # at first, so that the estimates settle before any tree is grown
        self.scale, self.bad_share = 0.0, self._bad.share

    def update(self, rows: Rows, now: Round) -> None:
        if self._refresh.due():
            predictions = self._sample.take(rows.predictions)
            r = residuals(predictions, self._labels, rows)
            levels = PredictionBins(predictions, self._counts)
            for _ in range(self._passes):
                self._estimate(levels, r, predictions, collapse_floor(self._summary, now.progress))
            self._passes = 1
        # Suspects pull fully at first, so that those which the features explain get sorted
        # together and are found to be real. The more there are, the more that would cost.
        pull = _LASTING_PULL + (1 - _LASTING_PULL) * math.exp(-now.progress / _PULL_FADES_OVER)
        self._pull = pull * math.exp(-5 * max(0, self.bad_share - 0.15))

    def _estimate(self, levels: PredictionBins, r: Array, predictions: Array, floor: float) -> None:
        share = _SCALE_SHARE * (1 - self._bad.share)
        sizes = np.abs(r)
        overall = self._sample.quantile(sizes, share) / _T_AT_THAT_SHARE
        self.scale = max(overall, floor) or float(sizes.max()) or 1.0

        def scales_of(sizes: Array) -> Array:
            scales = levels.quantiles(sizes, share).astype(np.float64) / _T_AT_THAT_SHARE
            return np.maximum(scales, _QUIETEST_LEVEL * self.scale)

        self._grid = levels.grid
        cells = self._grid.cells(predictions)
        # While the model is still on its way, a level's good labels lie to one side of it.
        lags = levels.quantiles(r, 0.5, self._good + 0.05)
        self._lags = levels.table(lags)
        deviations = r - self._lags.take(cells)
        scales, noise = scales_of(sizes), scales_of(np.abs(deviations))
        # The lag shrinks before the next refresh, and the level must not turn bad by that.
        widths = np.maximum(noise, 0.4 * np.abs(lags))
        # Training residuals shrink as trees overfit, and hard real rows would look bad by them.
        widths *= np.maximum(1, self._summary.spread / widths) ** OVERFIT_ALLOWANCE
        self._noise = levels.table(widths)
        self._good = self._bad.learn(self._misfit(deviations, cells, self._bad.cells), levels)
        self._odds, self.bad_share = self._bad.odds(), self._bad.share

        # δ is measured from the lag. It is wider while there is one, since the lag is uncertain.
        reach = np.sqrt(scales * noise)
        self._deltas = levels.table(_DELTA_IN_SCALES / (1 + self.bad_share) * reach)
        self._weights = levels.table(self._level_weights(levels, scales))
        pulls = (1 - self._good**2) * (deviations / self._deltas.take(cells)).clip(-1, 1)
        rows = self._counts.sum()
        self._drift = float((pulls * self._counts).sum() / rows) if rows >= 30 else 0.0

    def _level_weights(self, levels: PredictionBins, scales: Array) -> Array:
        # Quiet levels count more, but loud ones must keep enough Hessian for leaves of their own.
        weights = scales**-0.5
        weights /= np.average(weights[levels.groups], weights=self._counts)
        # A smaller Hessian makes XGBoost's leaves hold more rows, which good labels need in order
        # to outvote bad ones. In a small table that must not come to most of the rows.
        trust = 1 / (1 + 35 * max(0, self.bad_share - 0.03))
        return np.maximum(weights, 0.7) * max(trust, min(60 / self._counts.sum(), 1.5))

    def _misfit(self, deviations: Array, cells: Array, label_cells: Array) -> Array:
        return _misfits(deviations, self._noise.take(cells), self._bad.widths.take(label_cells))

    def write(
        self, r: Array, labels: Array, predictions: Array, gradient: Array, hessian: Array
    ) -> None:
        by_level = self._lags, self._noise, self._deltas, self._weights
        by_label = self._bad.widths, self._odds
        cells, label_cells = self._grid.cells(predictions), self._bad.grid.cells(labels)
        # One-sided faults would drag the whole model along, so most of their mean pull is undone.
        pulls = np.float32(self._pull), np.float32(0.7 * self._pull * self._drift)
        _write(r, cells, by_level, label_cells, by_label, pulls, gradient, hessian)

    def losses(self, r: Array, rows: Rows) -> Array:
        """Return the negative log-likelihood less its value at r = 0: r²/2 nearby, then level."""
        cells, label_cells = self._grid.cells(rows.predictions), self._bad.grid.cells(rows.labels)
        odds = self._odds.take(label_cells) * self._misfit(
            np.zeros(len(r), np.float32), cells, label_cells
        )
        noise = self._noise.take(cells).astype(np.float64)
        lost = -np.expm1(-4 * np.log1p((r / noise) ** 2 / _DEGREES)) / (1 + odds)
        return -np.log1p(-lost) * (1 + odds) * noise**2 * _DEGREES / (_DEGREES + 1)
