"""The rules that choose δ each round, and the Hessians that go with a δ-based loss."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from boosthuber._formulas.losses import HuberLoss, Loss
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._training.leaves import Leaves
from boosthuber._training.probe import Probe
from boosthuber._training.scales import RowScales, collapse_floor
from boosthuber._training.tracking import NoiseTracker, leaf_rows_for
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
_NARROWING = 6  # the default δ is divided by 1 + this times the bad share
_FAR_LEAF = 0.75  # share of a leaf's rows that must lie far to one side; faults stay below it
_BLEND_LASTS = 0.5  # summed learning rates for which such a loss pulls like Huber's


class DeltaChoices(NamedTuple):
    """What the user chose for a δ-based objective."""

    loss: Loss
    delta: float | None
    alpha: float | None
    hessian: Hessian
    per_delta: bool
    """Whether the loss is divided by δ."""


class LocalDeltas(NamedTuple):
    """A δ for each row. It is worked out block by block, which spares an array."""

    scales: RowScales
    least_scale: float
    factor: float = 1.0

    def of(self, scales: Array) -> Array:
        return np.asarray(
            np.maximum(scales, np.float32(self.least_scale)) * np.float32(self.factor)
        )


class ThresholdStep(NamedTuple):
    choices: DeltaChoices
    scale: float
    """δ."""
    least_hessian: float = _LEAST_HESSIAN
    vanishing: float = _VANISHING
    bad_share: float = math.nan
    mean_hessian: float = 1.0
    local: LocalDeltas | None = None
    """In place of `scale`."""
    blend: float = 0.0
    """The share of Huber's gradient."""
    even: bool = False
    """Give every row the mean Hessian."""

    @property
    def leaf_rows(self) -> float:
        return leaf_rows_for(self.bad_share)

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        loss, _, _, mode, per_delta = self.choices
        if self.local is None:
            delta = _filled(min(max(self.scale, _DELTA_RANGE[0]), _DELTA_RANGE[1]))[: len(r)]
        else:
            delta = self.local.of(self.local.scales.values[block])
        least = np.float32(self.least_hessian) if mode == "auto" else ZERO
        loss.slope(r, delta, least, gradient, hessian)
        if mode == "constant" or self.even:
            hessian.fill(self.mean_hessian)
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

    start = 0.0  # it trains only from the booster's own start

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
    """The same in training, with a δ for each row, so that far groups do not stall the fit.

    A default δ follows the good labels' noise. For a convex loss it narrows as the bad share grows,
    as in Huber's minimax rule (1964). It widens in leaves that lie far to one side, which none does
    at a minimum. A loss that ignores far rows would never learn real ones that start far off, so
    its default δ follows each row's scale, and at first it pulls like Huber's.
    """

    def __init__(
        self, choices: DeltaChoices, rows: Rows, probe: Probe, labels: LabelSummary
    ) -> None:
        self.start, self._choices, self._summary, self._probe = (
            labels.centre,
            choices,
            labels,
            probe,
        )
        self._efficiency = choices.loss.efficient_delta / HuberLoss.efficient_delta
        self._mean_hessian, self._widens = 1.0, False
        self._source: Threshold | NoiseTracker
        if choices.delta is None and choices.alpha is None:
            self._source = NoiseTracker(probe, labels)
        else:
            self._source = Threshold(choices, rows, probe.communicator)
        self._reaches = RowScales(probe)

    def update(self, rows: Rows, now: Round) -> ThresholdStep:
        choices = self._choices
        if isinstance(self._source, Threshold):
            self._step = self._widened(self._chosen(self._source, rows, now), now.leaves)
        elif now.leaves:
            self._step = self._default(self._source, now, now.leaves)
        # Where the booster's regularisers no longer restrain small leaves, the Hessian must.
        least = max(self._step.least_hessian * now.gain, _ROWS_FOR_LEAVES / self._probe.sample.size)
        least, auto = min(least, 1), choices.hessian == "auto"
        blends, convex = auto and choices.loss.redescending, auto and not choices.loss.redescending
        if convex and now.leaves:
            sizes = np.abs(self._probe.residuals)
            deltas = np.maximum(self._reaches.sampled, np.float32(self._step.scale))
            hessians = (deltas / sizes).clip(least, 1)
            self._mean_hessian = float(np.average(hessians, weights=self._probe.counts))
        return self._step._replace(
            least_hessian=least,
            mean_hessian=self._mean_hessian,
            # LightGBM counts rows by Hessian, and would overlook a small group that is far off.
            even=not now.lone_leaves and (not now.progress or (convex and self._widens)),
            vanishing=_VANISHING_IN_TRAINING,
            blend=math.exp(-now.progress / _BLEND_LASTS) if blends else 0.0,
        )

    def _chosen(self, source: Threshold, rows: Rows, now: Round) -> float:
        floor = collapse_floor(self._summary, now.progress) * self._efficiency
        return self._choices.delta or max(source.delta(source.residuals(rows)), floor)

    def _widened(self, delta: float, leaves: Leaves | None) -> ThresholdStep:
        delta = min(max(delta or 1.0, _DELTA_RANGE[0]), _DELTA_RANGE[1])
        if leaves:
            low, high = (
                leaves.quantiles(self._probe.residuals, self._probe.counts, share)
                for share in (1 - _FAR_LEAF, _FAR_LEAF)
            )
            reaches = self._efficiency * np.maximum(low, -high)
            self._reaches.follow(leaves, reaches, 0.0, delta / 2)
            self._widest = float(self._reaches.sampled.max())
            self._widens = self._widest > delta
        local = LocalDeltas(self._reaches, delta) if self._widest > delta else None
        return ThresholdStep(self._choices, delta, local=local)

    def _default(self, noise: NoiseTracker, now: Round, leaves: Leaves) -> ThresholdStep:
        noise.update(now, leaves)
        scales, factor = noise.scales, self._choices.loss.efficient_delta / NORMAL_MAD
        if self._choices.loss.redescending:
            local = LocalDeltas(scales, scales.least, factor)
            step = ThresholdStep(self._choices, factor * scales.typical or 1.0, local=local)
            return step._replace(bad_share=noise.bad_share)
        narrowing = 1 + _NARROWING * noise.bad_share
        step = self._widened(factor * scales.typical / narrowing, leaves)
        # The Hessian's floor falls with δ, or the steps would shorten and the fit take longer.
        return step._replace(least_hessian=_LEAST_HESSIAN / narrowing, bad_share=noise.bad_share)
