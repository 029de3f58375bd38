"""One target of one training run, followed from round to round."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from boosthuber._formulas.links import IDENTITY, Link
from boosthuber._noise.labels import LabelSummary, summarise
from boosthuber._training.acceleration import Acceleration
from boosthuber._training.derivatives import (
    Adjustment,
    Round,
    Rule,
    write_derivatives,
)
from boosthuber._training.intercept import Intercept
from boosthuber._training.learning_rate import LearningRate, Positions
from boosthuber._training.leaves import LeafSizes
from boosthuber._training.precision import gain_factor, require_representable
from boosthuber._training.probe import Probe
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.quantiles import NORMAL_MAD

_FAR = 6  # standard deviations, beyond which a δ-based fit reports a row as bad
_HEAVY_WEIGHT = 10  # a mean weight from which the booster's regularisers start to lose their hold
_ROUNDS_TO_ACCELERATE = 3  # before which a far group has not shown itself by its moves
# Progress counts the first rate until the real one is known, and no more than the second: far
# groups need some rounds to get under way, however long each step is.
_USUAL_RATE, _FASTEST_RATE = 0.1, 0.15


@dataclass(frozen=True)
class Configuration:
    """What an objective wants from a training run."""

    make_rule: Callable[[Rows, Probe, LabelSummary, Link], Rule]
    starts: bool
    """Move from the booster's default start to the labels, and make up for their units."""
    accelerates: bool
    """Lengthen the steps of far groups."""
    link: Link = IDENTITY
    """From the labels and predictions that the booster passes back to the user's units."""


def _add_request(offset: float, block: slice, r: Array, gradient: Array, hessian: Array) -> None:
    gradient += offset * hessian


class Run:
    def __init__(
        self, configuration: Configuration, traits: Traits, rows: Rows, communicator: Communicator
    ) -> None:
        self._configuration, self.traits = configuration, traits
        self.probe = Probe(rows, communicator)
        self._labels = summarise(rows.labels, rows.weights, self.probe.sample, communicator)
        self._positions = Positions(len(rows.labels), self._labels.centre)
        self.learning_rate = LearningRate(self._positions, communicator)
        self._acceleration = Acceleration(self._positions)
        self._rounds = 0  # not counting those of the intercept
        self._progress = np.inf if self.probe.origin is None else 0.0
        self._is_off = configuration.starts or configuration.accelerates
        self._accelerating = False
        self.intercept: Intercept | None = None
        if configuration.starts and self.probe.origin == traits.default_start:
            require_representable(self._labels, traits)
            self.intercept = Intercept(self._labels, traits, self.probe.sample)
        self._rule = configuration.make_rule(rows, self.probe, self._labels, configuration.link)
        self._leaves = LeafSizes()
        self.scale, self._bad_share = 0.0, math.nan

    @property
    def starting(self) -> bool:
        return self.intercept is not None and not self.intercept.done

    def advance(self, predictions: Array, probed: Array) -> None:
        """Take in the next round's predictions, and the probe's share of them."""
        if self.intercept:
            self.intercept.observe(self.probe.latest, probed)
        self.probe.advance(probed)
        self.learning_rate.measure(predictions)
        self._progress += min(self.learning_rate.value or _USUAL_RATE, _FASTEST_RATE)

    def write(self, rows: Rows, gradient: Array, hessian: Array) -> None:
        """Write this round's derivatives."""
        if self.intercept and self.starting:
            start, factor = self.intercept.step(self.learning_rate.value)
            write_derivatives(start, rows, gradient, hessian, gain=factor)
            self._positions.remember(rows.predictions)
            self.learning_rate.watch(gradient, hessian)
            return
        # The rate is measured at rounds 0, 1, 2, 4 and so on, since it may have a schedule.
        watch = self._configuration.accelerates and self._rounds & (self._rounds - 1) == 0
        gain, offset = self._gain(), self._common_offset()
        self._is_off = offset != 0
        adjust: Adjustment | None = None
        if offset:
            if watch:
                self._positions.remember(rows.predictions)
            rows = rows._replace(predictions=rows.predictions - offset)
            adjust = partial(_add_request, offset)
        heavy = max(1, self.probe.sample.mean_weight / _HEAVY_WEIGHT)
        early = self._rounds < _ROUNDS_TO_ACCELERATE and self.probe.origin is not None
        counts_rows = self.traits.counts_rows_by_hessian and (self._accelerating or early)
        probed = self.probe.latest - offset if offset else self.probe.latest
        now = Round(
            probed,
            self._rounds,
            self._progress,
            gain * heavy,
            counts_rows,
            not self.traits.counts_rows_by_hessian,
        )
        step = self._rule.update(rows, now)
        self.scale, self._bad_share = step.scale, step.bad_share
        if self.traits.counts_rows_by_hessian:
            gain /= 1 if counts_rows else step.mean_hessian  # keeps `min_child_weight` a row count
        elif gain == 1 and not (self._accelerating and step.mean_hessian < 1):
            gain = self._leaves.update(self.probe, step.bad_share, step.mean_hessian)
        if self._configuration.accelerates and not offset:
            limits = self._acceleration.limits(self.probe, step, self.learning_rate.value)
            self._accelerating = limits is not None
            adjust = self._acceleration.adjustment(rows.predictions, limits, watch)
        write_derivatives(step, rows, gradient, hessian, adjust, gain)
        if watch:
            self.learning_rate.watch(gradient, hessian)
        self._rounds += 1

    def _common_offset(self) -> float:
        """Return the median residual while a poor start leaves it far from zero, and then 0.

        All rows would be clipped alike, or ignored alike. So the loss sees the residuals without
        this offset, and every row asks for the offset on top. At a minimum the median residual
        lies within δ, so no minimum moves.
        """
        if not self._is_off:
            return 0.0
        offset = self.probe.sample.quantile(self.probe.residuals, 0.5)
        return offset if abs(offset) > max(self.scale, self._labels.spread) else 0.0

    def report(self) -> tuple[float, float]:
        """Return this round's δ or noise scale, and its estimate of the share of bad labels."""
        share = self._bad_share
        if math.isnan(share):
            distances = np.abs(self.probe.residuals)
            far = distances > _FAR * self.probe.sample.quantile(distances, 0.5) / NORMAL_MAD
            share = float(np.average(far, weights=self.probe.sample.weights))
        return self.scale, share

    def _gain(self) -> float:
        if not self._configuration.starts:
            return 1.0
        return gain_factor(self.traits, self._labels, self.probe)
