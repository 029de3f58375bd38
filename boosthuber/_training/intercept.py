"""Moving a booster from its default start to the labels, using only gradients.

Boosters fit no intercept for a custom objective and do not tell it their learning rate. So the
first round asks every row for the whole distance, the second sees which share was granted and
asks for the rest divided by that share. The offset ends up in ordinary leaves of the model.
"""

from typing import NamedTuple

import numpy as np

from boosthuber._noise.labels import LabelSummary
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.sample import Sample, uniform_table

MAX_REQUESTS = 12  # that move: two as a rule, more while a schedule changes the learning rate
_MAX_STALLS = 30  # trees without a split in a row; sampling few sparse features gives many
# In spreads of the labels:
_NEAR = 0.1  # a start this near is not worth a round
_NEAR_ENOUGH = 2  # after the second request, ordinary rounds are quicker than a third
_NEEDED = 3  # ordinary rounds cover less by themselves, so failing at it is no error
_FURTHEST_ROW = 6
_CONSTANT_SPREAD = 1e-4  # of the distance: stands in for the spread of constant labels
_LEAST_TOTAL_HESSIAN = 1e4  # beside which `reg_lambda` is too small to matter
_WEAK_SPLIT = 0.02  # the share of the labels' variance that a first split can be counted on for
_ESCALATION, _LARGEST_FACTOR = 30.0, 2.0**45
_ADVICE = (
    "Use boosthuber.RobustBoostRegressor, which centres the labels itself, or set the start "
    "with base_score (XGBoost) or init_score (LightGBM)."
)


class InterceptStep(NamedTuple):
    """Asks every row for `request`, and for its own clipped residual if splits are needed."""

    request: float
    remaining: float
    scale: float
    splits: bool
    constant_labels: bool
    bad_share: float = 0.0
    mean_hessian: float = 1.0
    leaf_rows: float = 1.0

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        np.clip(r + np.float32(self.remaining), -self.scale, self.scale, out=gradient)
        if self.constant_labels:  # something to split on; later rounds remove it again
            gradient += (uniform_table()[: len(r)] - 0.5) * np.float32(self.scale)
        gradient *= self.splits
        gradient -= np.float32(self.request)
        hessian.fill(1)


class Intercept:
    def __init__(self, start: float, labels: LabelSummary, traits: Traits, sample: Sample) -> None:
        self._centre, self._traits, self._sample = start, traits, sample
        self._remaining = start - traits.default_start
        self._constant_labels = labels.spread == 0
        self._spread = labels.spread or _CONSTANT_SPREAD * abs(self._remaining)
        self._needed = abs(self._remaining) > _NEEDED * self._spread
        # From a quantile in a long tail, all rows may rightly move toward the median at once.
        self._longest_move = self._spread + abs(start - labels.centre)
        self._moves = self._stalls = self._stalls_in_a_row = 0
        self.done = abs(self._remaining) <= _NEAR * self._spread

    def step(self, rate: float | None) -> tuple[InterceptStep, float]:
        """Return this round's step, and the factor for its gradient and Hessian.

        The factor multiplies the gains, and so the features' importances. It stays 1 unless
        LightGBM stalls: there `reg_lambda` charges each split the square of the request.
        """
        request, splits = self._remaining / (rate or 1), not self._traits.moves_without_split
        step = InterceptStep(request, self._remaining, self._spread, splits, self._constant_labels)
        weight, factor = self._sample.total_weight, 1.0
        if not splits:
            factor = max(1.0, _LEAST_TOTAL_HESSIAN / weight)
        elif self._stalls:
            factor = max(1.0, (request / self._spread) ** 2 / (_WEAK_SPLIT * weight))
            factor = min(factor * _ESCALATION ** (self._stalls - 1), _LARGEST_FACTOR)
        return step, min(factor, 1e30 / max(abs(request), 1) / self._sample.mean_weight)

    def observe(self, before: Array, now: Array) -> None:
        """Follow the start on a sample of the predictions. Raise if it failed or was lost."""
        if self.done:
            if self.fell_back(before, now):
                raise ValueError(
                    "The predictions fell back toward the booster's default start, as happens "
                    "when dart drops the trees that carry the labels' offset. "
                    f"{_ADVICE} If this is a new fit with its own start, pass a new objective."
                )
            return
        stalled = np.array_equal(before, now)
        self._moves, self._stalls = self._moves + (not stalled), self._stalls + stalled
        self._stalls_in_a_row = (self._stalls_in_a_row + 1) * stalled
        errors = self._centre - now.astype(np.float64)
        self._remaining = float(errors.mean())
        close = abs(self._remaining) <= (_NEAR if self._moves <= 1 else _NEAR_ENOUGH) * self._spread
        self.done = close and np.abs(errors).max() <= _FURTHEST_ROW * self._spread
        if not self.done and (self._moves == MAX_REQUESTS or self._stalls_in_a_row == _MAX_STALLS):
            self.done = True
            if self._needed:
                raise ValueError(
                    f"The booster cannot be moved from its start at {self._traits.default_start:g} "
                    f"to the labels near {self._centre:g}. Causes: no feature to split on or too "
                    f"few rows for a split, max_delta_step, quantised gradients, or dart. {_ADVICE}"
                )

    def fell_back(self, before: Array, now: Array) -> bool:
        """Whether every sampled row moved toward the origin, and by more than the labels spread."""
        toward_origin = np.sign(self._traits.default_start - self._centre)
        if not self._needed or (now[0] - before[0]) * toward_origin <= self._longest_move:
            return False
        return bool(((now - before) * toward_origin).min() > self._longest_move)
