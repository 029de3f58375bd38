"""The rule behind `AutoRobust`: each label is good or bad, and bad ones lose their vote.

Good labels follow a Student t around the prediction, with a scale that depends on the
prediction's level. Bad labels follow a learned density of the label itself. docs/method.md
explains each part and what it is for.
"""

import math

import numpy as np

from boosthuber._arrays import Array, Rows, residuals
from boosthuber._bad_labels import BadLabels
from boosthuber._labels import LabelSummary
from boosthuber._levels import Levels, Refresh
from boosthuber._losses import HuberLoss
from boosthuber._sample import Sample
from boosthuber._step import Round
from boosthuber._team import Team
from boosthuber._thresholds import collapse_floor

T = dict(
    k=1.7,
    floor=0.33,
    pull=0.06,
    fade=0.225,
    sfl=0.08,
    beta=0.4,
    hc=25.0,
    c0=0.9,
    hbad=0.85,
    pe=5.0,
    cen=0.7,
    wfl=0.7,
    ke=1.0,
    wmin=0.0,
)
OVERFIT_ALLOWANCE = 0.4
_SAMPLE_SIZE = 16_384
_DEGREES = 7  # of freedom of the t; its density then falls with a fourth power, two squarings
_PEAK = math.gamma(4) / math.gamma(3.5) / math.sqrt(_DEGREES * math.pi)
_SCALE_SHARE, _T_AT_THAT_SHARE = 0.575, 0.847  # P(|t| < 0.847) = 0.575
_HUBER = HuberLoss()


class Mixture:
    least_request = 0.0

    def __init__(self, rows: Rows, team: Team, labels: LabelSummary) -> None:
        self._summary = labels
        self._sample = Sample(len(rows.labels), rows.weights, team, _SAMPLE_SIZE)
        self._labels = self._sample.take(rows.labels).copy()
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
            levels = Levels(predictions, self._counts)
            for _ in range(self._passes):
                self._estimate(levels, r, predictions, collapse_floor(self._summary, now.progress))
            self._passes = 1
        # Suspects pull fully at first, so that those which the features explain get sorted
        # together and are found to be real. The more there are, the more that would cost.
        pull = T["pull"] + (1 - T["pull"]) * math.exp(-now.progress / T["fade"])
        self._pull = pull * math.exp(-T["pe"] * max(0, self.bad_share - 0.15))

    def _estimate(self, levels: Levels, r: Array, predictions: Array, floor: float) -> None:
        share = _SCALE_SHARE * (1 - self._bad.share)
        sizes = np.abs(r)
        overall = self._sample.quantile(sizes, share) / _T_AT_THAT_SHARE
        self.scale = max(overall, floor) or float(sizes.max()) or 1.0

        def scales_of(sizes: Array) -> Array:
            scales = levels.quantiles(sizes, share).astype(np.float64) / _T_AT_THAT_SHARE
            return np.maximum(scales, T["sfl"] * self.scale)

        self._grid = levels.grid
        cells = self._grid.cells(predictions)
        # While the model is still on its way, a level's good labels lie to one side of it.
        self._lags = levels.table(levels.quantiles(r, 0.5, self._good + 0.05))
        deviations = r - self._lags.take(cells)
        noise = scales_of(np.abs(deviations))
        # Training residuals shrink as trees overfit, and hard real rows would look bad by them.
        self._noise = levels.table(noise * np.maximum(1, self._summary.spread / noise) ** T["beta"])
        misfit = self._misfit(deviations, cells, self._bad.cells)
        self._good = self._bad.learn(misfit, levels)
        self._odds, self.bad_share = self._bad.odds(), self._bad.share

        scales = scales_of(sizes)
        self._deltas = levels.table(T["k"] / (1 + T["ke"] * self.bad_share) * scales)
        # Quiet levels count more. Dividing by the bad share makes XGBoost's leaves hold more
        # rows, so that good ones outvote bad ones; the leaf values stay the same.
        trust = T["c0"] / (1 + T["hc"] * self.bad_share)
        self._weights = levels.table(
            np.maximum(np.maximum(np.sqrt(self.scale / scales), T["wfl"]) * trust, T["wmin"])
        )
        pulls = (1 - self._good**2) * (r / self._deltas.take(cells)).clip(-1, 1)
        self._drift = float((pulls * self._counts).sum() / self._counts.sum())

    def _misfit(self, deviations: Array, cells: Array, label_cells: Array) -> Array:
        """Return one over the probability of each label's bin if the label is good."""
        noise = self._noise.take(cells)
        misfit = deviations / noise
        misfit *= misfit
        misfit += _DEGREES
        misfit.clip(0, 1e8, out=misfit)
        misfit *= misfit
        misfit *= misfit
        # A bin narrower than the noise, such as a repeated value, counts as one noise wide.
        misfit *= noise / np.maximum(self._bad.widths.take(label_cells), noise)
        misfit *= 1 / (_PEAK * _DEGREES**4)
        return np.asarray(misfit)

    def write(
        self, r: Array, labels: Array, predictions: Array, gradient: Array, hessian: Array
    ) -> None:
        cells, label_cells = self._grid.cells(predictions), self._bad.grid.cells(labels)
        odds = self._misfit(r - self._lags.take(cells), cells, label_cells)
        odds *= self._odds.take(label_cells)
        odds += 1
        vote = np.divide(np.float32(1), odds * odds, out=odds)  # P(good)², strict with the doubtful
        suspect = (1 - vote) * self._pull

        delta = self._deltas.take(cells)
        _HUBER.slope(r, delta, gradient, hessian)
        gradient *= vote + suspect
        # One-sided faults would drag the whole model along, so most of their mean pull is undone.
        gradient -= delta * (T["cen"] * self._pull * self._drift)
        hessian.clip(T["floor"], 1, out=hessian)
        hessian *= vote
        hessian += suspect * T["hbad"]
        weights = self._weights.take(cells)
        gradient *= weights
        hessian *= weights

    def losses(self, r: Array, rows: Rows) -> Array:
        """Return the negative log-likelihood less its value at r = 0: r²/2 nearby, then level."""
        cells, label_cells = self._grid.cells(rows.predictions), self._bad.grid.cells(rows.labels)
        odds = self._odds.take(label_cells) * self._misfit(np.zeros(len(r)), cells, label_cells)
        noise = self._noise.take(cells).astype(np.float64)
        lost = -np.expm1(-4 * np.log1p((r / noise) ** 2 / _DEGREES)) / (1 + odds)
        return np.asarray(-np.log1p(-lost) * (1 + odds) * noise**2 * _DEGREES / (_DEGREES + 1))
