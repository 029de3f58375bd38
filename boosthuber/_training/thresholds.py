"""The rules that choose δ each round, and the Hessians that go with a δ-based loss."""

import math
from typing import Literal, NamedTuple

import numpy as np

from boosthuber._formulas.losses import HuberLoss, Loss
from boosthuber._noise.bins import PredictionBins, Refresh
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._utilities.arrays import BLOCK, FLOAT32_MAX, Array, Rows, residuals
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import ZERO
from boosthuber._utilities.quantiles import quantile
from boosthuber._utilities.sample import EXACT_UP_TO, Sample, size_for_quantile

Hessian = Literal["auto", "constant", "irls", "exact"]

NORMAL_MAD = 0.6745
_LEAST_HESSIAN = 0.3  # of "auto"; without one, a leaf of outliers would jump all the way to them
_FEW = 256  # a given δ needs no sample, beyond one that checks the input
_DELTA_RANGE = (1e-30, FLOAT32_MAX / 1e10)  # leaves the formulas room in float32


class Settings(NamedTuple):
    loss: Loss
    delta: float | None
    alpha: float | None
    hessian: Hessian
    per_delta: bool
    """Whether the loss is divided by δ."""


class Threshold:
    """A δ-based loss as the textbook has it: δ given, a quantile of |r|, or from the MAD."""

    bad_share = math.nan
    _VANISHING = 1e-12  # an exact Hessian below this gives way to the constant one

    def __init__(self, settings: Settings, rows: Rows, communicator: Communicator) -> None:
        self._settings = settings
        self._delta = np.empty(BLOCK, np.float32)
        self._least_hessian = np.float32(_LEAST_HESSIAN)
        self.scale = self.least_request = settings.delta or 0.0
        self._sample = Sample(len(rows.labels), rows.weights, communicator, *self._sample_size())
        self._labels = self._sample.take(rows.labels)

    def _sample_size(self) -> tuple[int, int]:
        """Return the sample's size, and the number of rows up to which all are used."""
        if self._settings.delta is not None:
            return _FEW, _FEW
        return size_for_quantile(self._settings.alpha or 0.5), EXACT_UP_TO

    def _residuals(self, rows: Rows) -> Array:
        return residuals(self._sample.take(rows.predictions), self._labels, rows)

    def _by_the_rule(self, r: Array) -> float:
        loss, delta, alpha, *_ = self._settings
        if delta is not None:
            return delta
        if alpha is not None:
            return self._sample.quantile(np.abs(r), alpha)
        deviations = r - np.float32(self._sample.quantile(r, 0.5))
        mad = self._sample.quantile(np.abs(deviations, out=deviations), 0.5)
        return loss.efficient_delta * mad / NORMAL_MAD

    def update(self, rows: Rows, now: Round) -> None:
        r = self._residuals(rows)
        delta = self._by_the_rule(r)
        if delta == 0 and r.any():
            # Most residuals are tied. A δ of zero would silence all the others.
            delta = 0.1 * quantile(np.abs(r[r != 0]), 0.5, self._sample.counts()[r != 0])
        self._set(delta or 1.0)

    def _set(self, delta: float) -> None:
        self.scale = delta
        self.least_request = 0.0 if self._settings.loss.redescending else delta
        self._delta.fill(min(max(delta, _DELTA_RANGE[0]), _DELTA_RANGE[1]))

    def write(
        self, r: Array, labels: Array, predictions: Array, gradient: Array, hessian: Array
    ) -> None:
        self._derivatives(r, self._delta[: len(r)], gradient, hessian)

    def _derivatives(self, r: Array, delta: Array, gradient: Array, hessian: Array) -> None:
        loss, _, _, mode, per_delta = self._settings
        loss.slope(r, delta, self._least_hessian if mode == "auto" else ZERO, gradient, hessian)
        if mode == "constant":
            hessian.fill(1)
        elif mode == "exact":
            curvature = loss.curvature(r, delta, hessian)
            hessian[:] = np.where(curvature < self._VANISHING, np.float32(1), curvature)
        if per_delta:
            gradient /= delta
            if mode != "constant":
                hessian /= delta

    def losses(self, r: Array, rows: Rows) -> Array:
        values = self._settings.loss.value(r, self.scale)
        return values / self.scale if self._settings.per_delta else values


class GuardedThreshold(Threshold):
    """The same in training, with δ kept from stalling the fit."""

    _VANISHING = 0.1  # a leaf's Newton step is then at most ten times the constant Hessian's

    def __init__(
        self, settings: Settings, rows: Rows, communicator: Communicator, labels: LabelSummary
    ) -> None:
        super().__init__(settings, rows, communicator)
        self._summary = labels

    def update(self, rows: Rows, now: Round) -> None:
        self._guard(self._residuals(rows), now)

    def _guard(self, r: Array, now: Round) -> float:
        """Set δ, and return the floor under it."""
        floor = self._floor(now.progress)
        self._set(max(self._by_the_rule(r), floor) or 1.0)
        # Where the booster's regularisers no longer restrain small leaves, the Hessian must. And
        # in a table of a few rows, each must weigh enough for XGBoost to give it a leaf.
        least = max(_LEAST_HESSIAN * now.gain, 10 / len(r))
        # A small far group with small Hessians would be too few rows for a leaf of its own.
        self._least_hessian = np.float32(1 if now.counts_rows else min(least, 1))
        return floor

    def _floor(self, progress: float) -> float:
        loss, delta, _, mode, _ = self._settings
        if delta is not None:
            return 0.0
        floor = collapse_floor(self._summary, progress)
        if mode != "auto":  # these modes have no longer steps with which to cross a gap
            floor = max(floor, 0.25 * self._summary.gap)
        return floor * loss.efficient_delta / HuberLoss.efficient_delta


def collapse_floor(labels: LabelSummary, progress: float) -> float:
    """Return the least scale: enough to get far rows moving at first, then next to nothing."""
    return labels.spread * max(0.03 * math.exp(-progress / 2), 1e-6)


class RedescendingThreshold(GuardedThreshold):
    """For losses that ignore far rows, and so would never learn real ones that start far off.

    The default δ follows the noise at each level of the prediction, and with `hessian="auto"` the
    first rounds blend in Huber's gradient.
    """

    def __init__(
        self, settings: Settings, rows: Rows, communicator: Communicator, labels: LabelSummary
    ) -> None:
        self._local = settings.delta is None and settings.alpha is None
        self._refresh = Refresh()
        super().__init__(settings, rows, communicator, labels)

    def _sample_size(self) -> tuple[int, int]:
        return (16_384, 16_384) if self._local else super()._sample_size()

    def update(self, rows: Rows, now: Round) -> None:
        self._blend = math.exp(-now.progress / 0.5) if self._settings.hessian == "auto" else 0.0
        if not self._local:
            super().update(rows, now)
        elif self._refresh.due():
            predictions = self._sample.take(rows.predictions)
            r = residuals(predictions, self._labels, rows)
            least = max(self._guard(r, now), 0.1 * self.scale)
            levels = PredictionBins(predictions, self._sample.counts())
            scales = levels.quantiles(np.abs(r), 0.5) / NORMAL_MAD
            deltas = self._settings.loss.efficient_delta * scales
            self._grid = levels.grid
            self._deltas = levels.table(deltas.clip(least, _DELTA_RANGE[1]))

    def write(
        self, r: Array, labels: Array, predictions: Array, gradient: Array, hessian: Array
    ) -> None:
        delta = (
            self._deltas.take(self._grid.cells(predictions))
            if self._local
            else self._delta[: len(r)]
        )
        self._derivatives(r, delta, gradient, hessian)
        if self._blend > 1e-4:
            reach = delta * (HuberLoss.efficient_delta / self._settings.loss.efficient_delta)
            gradient += self._blend * (r.clip(-reach, reach) - gradient)
            hessian += self._blend * (1 - hessian)
