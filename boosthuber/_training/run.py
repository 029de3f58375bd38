"""One target of one training run, followed from round to round."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from boosthuber._noise.labels import LabelSummary, summarise
from boosthuber._training.acceleration import Pace, count_leaves
from boosthuber._training.derivatives import (
    Adjustment,
    Round,
    Rule,
    new_derivatives,
    write_derivatives,
)
from boosthuber._training.intercept import Start, is_default_start
from boosthuber._training.precision import (
    refuse_stored_infinity,
    require_representable,
    xgboost_gain,
)
from boosthuber._training.thresholds import NORMAL_MAD
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.sample import Sample

PROBE_SIZE = 16_384
_FAR = 4  # standard deviations, beyond which a δ-based fit reports a row as bad


@dataclass(frozen=True)
class Configuration:
    """What an objective wants from a training run."""

    make_rule: Callable[[Rows, Communicator, LabelSummary], Rule]
    starts: bool
    """Move from the booster's default start to the labels, and make up for their units."""
    accelerates: bool
    """Lengthen the steps of far groups."""
    single_run: bool = False
    """True if the caller knows that all calls belong to one run, whatever the predictions do."""


def _fingerprint(rows: Rows) -> tuple[object, ...]:
    step = len(rows.labels) // 256 + 1
    weights = None if rows.weights is None else rows.weights[::step].tobytes()
    return len(rows.labels), rows.predictions.dtype, rows.labels[::step].tobytes(), weights


def _add_request(offset: float, block: slice, r: Array, gradient: Array, hessian: Array) -> None:
    gradient += offset * hessian


class Fit:
    def __init__(self, plan: Configuration, rows: Rows, communicator: Communicator) -> None:
        self._plan, self._communicator = plan, communicator
        self._fingerprint = _fingerprint(rows)
        self._xgboost = rows.predictions.dtype == np.float32  # LightGBM predicts in float64
        self._probe = Sample(len(rows.labels), rows.weights, communicator, PROBE_SIZE)
        self._probe_labels = self._probe.take(rows.labels)
        self._first = self._before = self._latest = self._probe.take(rows.predictions)
        self._labels = summarise(rows.labels, rows.weights, self._probe, communicator)
        self._rounds = 0  # not counting those of the start
        self._pace = Pace(len(rows.labels), self._labels.centre, communicator)

        origin = self._constant(rows.predictions, self._first)
        self._origin = origin
        self._progress = np.inf if origin is None else 0.0
        self._followed = self._hurrying = False
        self._start: Start | None = None
        self._is_off = plan.starts or plan.accelerates
        if not self._xgboost:
            refuse_stored_infinity(rows.labels)
        if plan.starts and origin is not None and is_default_start(origin, self._xgboost):
            require_representable(self._labels, self._xgboost)
            self._start = Start(self._labels, origin, self._xgboost)
        self.rule = plan.make_rule(rows, communicator, self._labels)

    def _constant(self, predictions: Array, probed: Array) -> float | None:
        """Return the value that all predictions share, if they do."""
        if probed.min() != probed.max():
            return None
        different = np.count_nonzero(predictions != probed[0])
        return (
            None
            if self._communicator.allreduce(np.array([different], np.int64))[0]
            else float(probed[0])
        )

    def _starting(self) -> bool:
        return self._start is not None and not self._start.done

    def continues(self, rows: Rows, can_stand_still: Callable[[], bool]) -> bool:
        """Take in the predictions if they are this run's next round; if not, return False.

        The boosters pass no round number, so a new run is known by its labels or predictions.
        """
        if _fingerprint(rows) != self._fingerprint:
            return False
        before, now = self._latest, self._probe.take(rows.predictions)
        if not self._plan.single_run:
            if self._began_anew(rows.predictions, now, can_stand_still):
                return False
            was_starting = self._starting()
            if self._start:
                self._start.observe(before, now)
            if not was_starting and self._jumped(before, now):
                return False
        self._before, self._latest = before, now
        self._pace.measure(rows.predictions)
        self._progress += min(self._pace.rate or 0.1, 0.15)
        return True

    def _began_anew(
        self, predictions: Array, now: Array, can_stand_still: Callable[[], bool]
    ) -> bool:
        constant = self._constant(predictions, now)
        if constant is None:
            return self._origin is None and np.array_equal(now, self._first)
        if constant == self._origin:
            return not (self._starting() and can_stand_still())
        return bool(self._latest.min() != self._latest.max())

    def _jumped(self, before: Array, now: Array) -> bool:
        """Whether most rows moved further than any tree on the last gradients would take them."""
        few = slice(None, None, len(now) // 1024 + 1)
        requests = np.maximum(np.abs(before[few] - self._probe_labels[few]), self.rule.scale)
        return bool(
            (np.abs(now[few] - before[few]) > 3 * (self._pace.rate or 1) * requests).mean() > 0.5
        )

    def write(self, rows: Rows, gradient: Array, hessian: Array) -> None:
        """Write this round's derivatives."""
        if self._start and self._starting():
            self._write_start(self._start, rows, gradient, hessian)
            return
        # The rate is measured at rounds 0, 1, 2, 4 and so on, since it may have a schedule.
        watch = self._plan.accelerates and self._rounds & (self._rounds - 1) == 0
        gain, offset = self._gain(), self._common_offset()
        adjust: Adjustment | None = None
        if offset:
            if watch:
                self._pace.remember(rows.predictions)
            rows = rows._replace(predictions=rows.predictions - offset)
            adjust = partial(_add_request, offset)
        heavy = max(1, self._probe.mean_weight / 10)
        early = self._rounds < 3 and self._origin is not None
        counts_rows = not self._xgboost and (self._hurrying or early)
        self.rule.update(rows, Round(self._progress, gain * heavy, counts_rows))
        if self._plan.accelerates and not offset:
            adjust = self._hurry(rows.predictions, watch)
        write_derivatives(self.rule, rows, gradient, hessian, adjust, gain)
        if watch:
            self._pace.watch(gradient, hessian)
        self._rounds += 1

    def _hurry(self, predictions: Array, watch: bool) -> Adjustment | None:
        """Lengthen steps if the probe shows a need. Rows are followed only then: it costs time."""
        self._hurrying = self._has_far_groups()
        followed, self._followed = self._followed, watch or self._hurrying
        if followed and self._hurrying:
            return partial(self._pace.lengthen, predictions)
        return partial(self._pace.follow, predictions) if self._followed else None

    def _has_far_groups(self) -> bool:
        before, now = self._before, self._latest
        if self._pace.longest_request(before, now) <= self.rule.least_request:
            return False
        probed = Rows(self._probe_labels, now)
        g, h = new_derivatives(probed)
        write_derivatives(self.rule, probed, g, h)
        return self._pace.limit(before, now, now - probed.labels, g / h, self._probe.share) > 0

    def _common_offset(self) -> float:
        """Return the median residual while a poor start leaves it far from zero, and then 0.

        All rows would be clipped alike, or ignored alike. So the loss sees the residuals without
        this offset, and every row asks for the offset on top. At a minimum the median residual
        lies within δ, so no minimum moves.
        """
        if not self._is_off:
            return 0.0
        r = self._latest - self._probe_labels
        offset = self._probe.quantile(r, 0.5)
        self._is_off = abs(offset) > max(self.rule.scale, self._labels.spread)
        return offset if self._is_off else 0.0

    def _write_start(self, start: Start, rows: Rows, gradient: Array, hessian: Array) -> None:
        centre = rows.predictions.dtype.type(self._labels.centre)
        at_centre = rows._replace(predictions=np.broadcast_to(centre, len(gradient)))
        self.rule.update(at_centre, Round(self._progress))
        gain = start.plan(self._pace.rate, self._probe.mean_weight)
        write_derivatives(self.rule, at_centre, gradient, hessian, start.adjust, gain)
        self._pace.remember(rows.predictions)
        self._pace.watch(gradient, hessian)

    def report(self) -> tuple[float, float]:
        """Return this round's δ or noise scale, and its estimate of the share of bad labels."""
        share = self.rule.bad_share
        if math.isnan(share):
            distances = np.abs(self._latest - self._probe_labels)
            far = distances > _FAR * self._probe.quantile(distances, 0.5) / NORMAL_MAD
            share = float(np.average(far, weights=self._probe.weights))
        return self.rule.scale, share

    def _gain(self) -> float:
        least_residual = 0.003 * self._labels.spread
        if not (self._xgboost and self._plan.starts and least_residual):
            return 1.0
        if xgboost_gain(least_residual, 0) == 1:
            return 1.0
        typical = self._probe.quantile(np.abs(self._latest - self._probe_labels), 0.5)
        leaves_per_row = count_leaves(self._before, self._latest) / len(self._latest)
        return xgboost_gain(max(typical, least_residual), leaves_per_row * self._probe.share)
