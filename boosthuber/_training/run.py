"""One target of one training run, followed from round to round."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boosthuber._noise.labels import LabelSummary, summarise
from boosthuber._training.derivatives import USUAL_RATE, Round, Rule, Step, write_derivatives
from boosthuber._training.intercept import Intercept
from boosthuber._training.leaf_sizes import LeafSizes
from boosthuber._training.learning_rate import LearningRate, Positions
from boosthuber._training.leaves import Leaves
from boosthuber._training.precision import gain_factor, require_representable
from boosthuber._training.probe import Probe
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.quantiles import NORMAL_MAD

_FAR = 6  # standard deviations, beyond which a δ-based fit reports a row as bad
_HEAVY_WEIGHT = 10  # a mean weight from which the booster's regularisers start to lose their hold
_FASTEST_RATE = 0.15  # that counts as progress: far groups need some rounds, however long each is
_INTERVAL_GROWTH = 6  # slow statistics last this share of the rounds so far: they change ever less
_LONGEST_INTERVAL = 30  # rounds


@dataclass(frozen=True)
class Configuration:
    """What an objective wants from a training run."""

    make_rule: Callable[[Rows, Probe, LabelSummary], Rule]
    starts: bool
    """Move from the booster's default start to the labels, and make up for their units."""
    textbook: bool = False
    """Give the booster the loss's derivatives and nothing else."""


class Run:
    def __init__(
        self, configuration: Configuration, traits: Traits, rows: Rows, communicator: Communicator
    ) -> None:
        self._starts, self.traits = configuration.starts, traits
        self.probe = Probe(rows, communicator)
        self._labels = summarise(rows.labels, rows.weights, self.probe.sample, communicator)
        needs_intercept = self._starts and self.probe.origin == traits.default_start
        if needs_intercept:
            require_representable(self._labels, traits)
        self._rule = configuration.make_rule(rows, self.probe, self._labels)
        self.intercept: Intercept | None = None
        if needs_intercept:
            self.intercept = Intercept(self._rule.start, self._labels, traits, self.probe.sample)
        self._positions = Positions(len(rows.labels), self._rule.start)
        self.learning_rate = LearningRate(self._positions, communicator)
        self._leaf_sizes = LeafSizes()
        self._rounds = self._due = 0  # not counting those of the intercept
        self._progress = np.inf if self.probe.origin is None else 0.0
        self._is_off = not configuration.textbook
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
        if self._rounds:
            self._progress += min(self.learning_rate.value or USUAL_RATE, _FASTEST_RATE)

    def write(self, rows: Rows, gradient: Array, hessian: Array) -> None:
        """Write this round's derivatives."""
        step: Step
        offset = 0.0
        if self.intercept and self.starting:
            step, gain = self.intercept.step(self.learning_rate.value)
            seen = rows
        else:
            gain = gain_factor(self.traits, self._labels, self.probe) if self._starts else 1.0
            leaves = self._leaves(rows)
            seen, offset = self._without_offset(rows)
            step = self._next_step(seen, leaves, gain)
            gain = self._for_leaf_sizes(step, gain)
        write_derivatives(step, seen, gradient, hessian, gain, offset)
        self._prepare_next(rows, gradient, hessian)

    def _without_offset(self, rows: Rows) -> tuple[Rows, float]:
        """Take out what a poor start leaves all rows off by, for them to ask for on top.

        Otherwise they would all be clipped alike, or ignored alike. At a minimum the offset lies
        within δ, so no minimum moves.
        """
        if self._is_off:
            median = self.probe.sample.quantile(self.probe.residuals, 0.5)
            # A quantile lies off the median by anything up to the distance at which it starts.
            start = self._rule.start - self._labels.centre
            offset = median - min(max(median, min(start, 0)), max(start, 0))
            self._is_off = abs(offset) > max(self.scale, self._labels.spread)
        if not self._is_off:
            return rows, 0.0
        self.probe.residuals -= np.float32(offset)
        return rows._replace(predictions=rows.predictions - offset), offset

    def _next_step(self, rows: Rows, leaves: Leaves | None, gain: float) -> Step:
        gain *= max(1, self.probe.sample.mean_weight / _HEAVY_WEIGHT)
        rate = self.learning_rate.value or USUAL_RATE
        lone_leaves = not self.traits.counts_rows_by_hessian
        now = Round(leaves, self._progress, rate, gain, lone_leaves)
        step = self._rule.update(rows, now)
        self.scale, self._bad_share, self._rounds = step.scale, step.bad_share, self._rounds + 1
        return step

    def _leaves(self, rows: Rows) -> Leaves | None:
        """Return the last tree's leaves every round at first, and then ever less often."""
        if self._rounds < self._due:
            return None
        self._due += min(1 + self._rounds // _INTERVAL_GROWTH, _LONGEST_INTERVAL)
        if not self._rounds:
            return Leaves.one(len(rows.labels), self.probe)
        return Leaves.since(self._positions, rows.predictions, self.probe)

    def _for_leaf_sizes(self, step: Step, gain: float) -> float:
        """Return the factor on gradient and Hessian, in whose units the least leaf is set."""
        if self.traits.counts_rows_by_hessian:
            return gain / step.mean_hessian  # keeps `min_child_weight` a row count
        if gain != 1:
            return gain
        return self._leaf_sizes.update(self.probe, step.leaf_rows, step.mean_hessian)

    def _prepare_next(self, rows: Rows, gradient: Array, hessian: Array) -> None:
        """Keep what the next round needs, and no more often than it does: that costs time."""
        watches = self._rounds & (self._rounds - 1) == 0  # again and again, in case of a schedule
        if watches or self._rounds == self._due:
            self._positions.remember(rows.predictions)
        if watches:
            self.learning_rate.watch(gradient, hessian)

    def report(self) -> tuple[float, float]:
        """Return this round's δ or noise scale, and its estimate of the share of bad labels."""
        share = self._bad_share
        if math.isnan(share):
            distances = np.abs(self.probe.residuals)
            far = distances > _FAR * self.probe.sample.quantile(distances, 0.5) / NORMAL_MAD
            share = float(np.average(far, weights=self.probe.sample.weights))
        return self.scale, share
