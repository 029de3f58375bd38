"""The rules that choose δ each round, and the Hessians that go with a δ-based loss."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from boosthuber._formulas.links import Link
from boosthuber._formulas.losses import HuberLoss, Loss
from boosthuber._noise import settings
from boosthuber._noise.bins import PredictionBins
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._training.lookup import Lookup
from boosthuber._training.probe import Probe
from boosthuber._training.tracking import NoiseTracker, collapse_floor, next_refresh
from boosthuber._utilities.arrays import BLOCK, FLOAT32_MAX, Array, Rows, residuals
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import ZERO
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile
from boosthuber._utilities.sample import EXACT_UP_TO, Sample, size_for_quantile

Hessian = Literal["auto", "constant", "irls", "exact"]

_LEAST_HESSIAN = 0.3  # of "auto"; without one, a leaf of outliers would jump all the way to them
_ROWS_FOR_LEAVES = 10  # in a smaller table each row must weigh enough for a leaf of its own
_VANISHING = 1e-12  # an exact Hessian below this gives way to the constant one
_VANISHING_IN_TRAINING = 0.1  # a leaf's Newton step is then at most ten times the constant one's
_FEW = 256  # a given δ needs no sample, beyond one that checks the input
_DELTA_RANGE = (1e-30, FLOAT32_MAX / 1e10)  # leaves the formulas room in float32
_TIED_DELTA = 0.1  # of the other residuals' median, where most are tied and δ would be 0
_GAP_SHARE = 0.25  # of the distance to untied labels, which δ keeps if steps cannot grow
_QUIETEST_DELTA = 0.1  # of the overall δ, for a redescending loss's δ by bin
_BLEND_LASTS = 0.5  # summed learning rates for which such a loss pulls like Huber's


class DeltaChoices(NamedTuple):
    """What the user chose for a δ-based objective."""

    loss: Loss
    delta: float | None
    alpha: float | None
    hessian: Hessian
    per_delta: bool
    """Whether the loss is divided by δ."""


class ThresholdStep(NamedTuple):
    choices: DeltaChoices
    scale: float
    """δ."""
    least_hessian: float = _LEAST_HESSIAN
    vanishing: float = _VANISHING
    bad_share: float = math.nan
    local: Lookup | None = None
    """δ by prediction, in place of `scale`."""
    blend: float = 0.0
    """The share of Huber's gradient."""

    @property
    def least_request(self) -> float:
        return 0.0 if self.choices.loss.redescending else self.scale

    def write(self, r: Array, predictions: Array, gradient: Array, hessian: Array) -> None:
        loss, _, _, mode, per_delta = self.choices
        if self.local is None:
            delta = _filled(min(max(self.scale, _DELTA_RANGE[0]), _DELTA_RANGE[1]))[: len(r)]
        else:
            delta = self.local.table.take(self.local.cells(predictions))
        least = np.float32(self.least_hessian) if mode == "auto" else ZERO
        loss.slope(r, delta, least, gradient, hessian)
        if mode == "constant":
            hessian.fill(1)
        elif mode == "exact":
            curvature = loss.curvature(r, delta, hessian)
            hessian[:] = np.where(curvature < self.vanishing, np.float32(1), curvature)
        if per_delta:
            gradient /= delta
            if mode != "constant":
                hessian /= delta
        if self.blend > 1e-4:
            reach = delta * (HuberLoss.efficient_delta / loss.efficient_delta)
            gradient += self.blend * (r.clip(-reach, reach) - gradient)
            hessian += self.blend * (1 - hessian)

    def losses(self, r: Array, rows: Rows) -> Array:
        values = self.choices.loss.value(r, self.scale)
        return values / self.scale if self.choices.per_delta else values


@lru_cache(maxsize=1)
def _filled(delta: float) -> Array:
    return np.full(BLOCK, delta, np.float32)


class Threshold:
    """A δ-based loss as the textbook has it: δ given, a quantile of |r|, or from the MAD."""

    def __init__(self, choices: DeltaChoices, rows: Rows, communicator: Communicator) -> None:
        self._choices = choices
        sizes = size_for_quantile(choices.alpha or 0.5), EXACT_UP_TO
        sizes = sizes if choices.delta is None else (_FEW, _FEW)
        self._sample = Sample(len(rows.labels), rows.weights, communicator, *sizes)
        self._labels = self._sample.take(rows.labels)

    def residuals(self, rows: Rows) -> Array:
        return residuals(self._sample.take(rows.predictions), self._labels, rows)

    def delta(self, r: Array) -> float:
        loss, delta, alpha, *_ = self._choices
        if delta is not None:
            return delta
        if alpha is not None:
            return self._sample.quantile(np.abs(r), alpha)
        deviations = r - np.float32(self._sample.quantile(r, 0.5))
        mad = self._sample.quantile(np.abs(deviations, out=deviations), 0.5)
        return loss.efficient_delta * mad / NORMAL_MAD

    def update(self, rows: Rows, now: Round | None = None) -> ThresholdStep:
        r = self.residuals(rows)
        delta = self.delta(r)
        if delta == 0 and r.any():
            delta = _TIED_DELTA * quantile(np.abs(r[r != 0]), 0.5, self._sample.counts()[r != 0])
        return ThresholdStep(self._choices, delta or 1.0)


class TrainingThreshold:
    """The same in training, with δ kept from stalling the fit.

    A default δ follows the good labels' noise. For a convex loss it narrows as the bad share
    grows, as in Huber's minimax rule (1964). A loss that ignores far rows would never learn real
    ones that start far off, so its δ is taken by prediction, and at first it pulls like Huber's.
    """

    def __init__(
        self, choices: DeltaChoices, rows: Rows, probe: Probe, labels: LabelSummary, link: Link
    ) -> None:
        self._choices, self._summary, self._rows = choices, labels, probe.sample.size
        self._due = 0
        self._source: Threshold | NoiseTracker
        if choices.delta is None and choices.alpha is None:
            self._source = NoiseTracker(probe, labels, link)
        else:
            self._source = Threshold(choices, rows, probe.communicator)

    def update(self, rows: Rows, now: Round) -> ThresholdStep:
        choices, floor = self._choices, self._floor(now.progress)
        if isinstance(self._source, Threshold):
            delta = choices.delta or self._source.delta(self._source.residuals(rows))
            self._step = ThresholdStep(choices, max(delta, floor) or 1.0)
        elif now.number >= self._due:
            self._due = next_refresh(now)
            self._step = _default_step(choices, self._source, now, floor)
        # Where the booster's regularisers no longer restrain small leaves, the Hessian must.
        least = max(self._step.least_hessian * now.gain, _ROWS_FOR_LEAVES / self._rows)
        blends = choices.loss.redescending and choices.hessian == "auto"
        return self._step._replace(
            # A small far group with small Hessians would be too few rows for a leaf of its own.
            least_hessian=1 if now.counts_rows else min(least, 1),
            vanishing=_VANISHING_IN_TRAINING,
            blend=math.exp(-now.progress / _BLEND_LASTS) if blends else 0.0,
        )

    def _floor(self, progress: float) -> float:
        loss, delta, _, mode, _ = self._choices
        if delta is not None:
            return 0.0
        floor = collapse_floor(self._summary, progress)
        if mode != "auto":
            floor = max(floor, _GAP_SHARE * self._summary.gap)
        return floor * loss.efficient_delta / HuberLoss.efficient_delta


def _default_step(
    choices: DeltaChoices, tracker: NoiseTracker, now: Round, floor: float
) -> ThresholdStep:
    noise, factor = tracker.update(now), choices.loss.efficient_delta
    if not choices.loss.redescending:
        narrowing = 1 + settings.HUBER_NARROWING * noise.bad_share
        # The Hessian's floor falls with δ, or the steps would shorten and the fit take longer.
        delta, least = max(factor * noise.scale / narrowing, floor), _LEAST_HESSIAN / narrowing
        return ThresholdStep(choices, delta, least, bad_share=noise.bad_share)
    order, delta = now.probed.argsort(), max(factor * noise.scale, floor)
    bins = PredictionBins(now.probed.take(order).astype(np.float64), tracker.counts.take(order))
    deltas = factor / NORMAL_MAD * bins.medians(np.abs(noise.residuals.take(order)))
    local = Lookup(bins, deltas.clip(max(floor, _QUIETEST_DELTA * delta), _DELTA_RANGE[1]))
    return ThresholdStep(choices, delta, bad_share=noise.bad_share, local=local)
