"""The rows' scales and the bad labels of one run, kept up to date as its predictions improve."""

import math
from typing import Any

import numpy as np

from boosthuber._formulas.losses import clipped
from boosthuber._noise.contamination import Contamination, share_at_random
from boosthuber._noise.labels import LabelSummary
from boosthuber._noise.shape import among
from boosthuber._training.derivatives import Round
from boosthuber._training.leaves import Leaves
from boosthuber._training.probe import Probe
from boosthuber._training.scales import RowScales, collapse_floor
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled

# Up to this share of faults, suspects keep their full pull: so few cost less than a real group that
# is never found. A small table's rare categories are more, by the second over the root of its rows.
_FULL_PULL_UP_TO, _RARE_ROWS = 0.02, 0.6
_LEAST_RARE = 0.01  # a large table has small real segments too
# Where one row can have a leaf, faults drag their own predictions along and cease to look random.
_LONE_PULL = 0.25  # so there, many suspects keep no more than this wherever they lie
_LONE_ROWS = 4500  # as measured up to this size; in larger tables, fewer faults get a leaf
_FIRST_WEIGHT = 0.1  # of a suspect in the first tree's scales: that tree has gathered faults too
_LEAST_WEIGHT = 0.25  # in a later leaf, or a few near faults would set a far real group's scale
_CODE_WEIGHT = 1e-9  # weights must be positive
_UNEVEN = 2  # the quarter with the fewest faults may show half as many, by chance or under noise
_TREND_REACH = 2  # scales, beyond which a row pulls no harder on the trend
_LEAF_GROWTH = 120  # rows per unit of bad share
_LEAF_GROWTH_FROM = 0.06  # bad share; fewer suspects may be rare categories, with small leaves


def leaf_rows_for(bad_share: float) -> float:
    """Return the rows among which good labels outvote bad ones."""
    return 1 + _LEAF_GROWTH * max(bad_share - _LEAF_GROWTH_FROM, 0)


def _pull(share: float, few: float) -> float:
    return (few / max(share, few)) ** 2


class NoiseTracker:
    def __init__(self, probe: Probe, summary: LabelSummary) -> None:
        self._probe, self._summary = probe, summary
        self.scales = RowScales(probe)
        self.model = Contamination(probe.labels, probe.counts, probe.shape, summary)
        # Codes set no scale, even where trees have gathered a majority of them.
        self._uncoded = np.where(among(probe.labels, probe.shape.codes), _CODE_WEIGHT, 1.0)
        self._weights = self._in_leaves = probe.counts * self._uncoded
        self.bad_share, self.pull = 0.0, 1.0
        """What a suspect counts for, against a good row."""

    def update(self, now: Round, leaves: Leaves) -> None:
        probe, r = self._probe, self._probe.residuals
        floor = collapse_floor(self._summary, now.progress)
        self.scales.follow_residuals(leaves, r, self._weights, floor, self._in_leaves)
        scales = self.scales.sampled
        self._trend = _trend(r, probe.latest, scales, self._weights, float(_TREND_REACH))
        suspects = (
            1 - self.model.fit(self.centred(r, probe.latest, scales), scales)
        ) * probe.counts
        at_random = share_at_random(suspects, probe.latest, probe.counts)
        share = float(suspects.sum() / probe.counts.sum())
        self.bad_share = min(share, _UNEVEN * at_random)
        if now.progress:  # before the first tree, nothing shows which suspects lie at random
            rare = max(_RARE_ROWS / math.sqrt(probe.rows), _LEAST_RARE)
            self.pull = _pull(self.bad_share, _FULL_PULL_UP_TO + rare)
            if now.lone_leaves:
                lone = _LONE_PULL * max(probe.rows / _LONE_ROWS, 1)
                self.pull = min(self.pull, max(_pull(share, _FULL_PULL_UP_TO), lone))
        kept = (self.pull, max(self.pull, _LEAST_WEIGHT)) if now.progress else (_FIRST_WEIGHT,) * 2
        self._weights, self._in_leaves = (
            (probe.counts - (1 - weight) * suspects) * self._uncoded for weight in kept
        )

    def centred(self, r: Array, predictions: Array, scales: Array) -> Array:
        """Return the residuals less their trend.

        A model on its way predicts too near the middle. Labels are judged from where it is heading,
        or faults that lie near the middle would pass for good.
        """
        return _centred(r, np.ascontiguousarray(predictions), scales, self._trend)


@compiled
def _trend(
    r: Array, predictions: Array, scales: Array, weights: Array, reach: float
) -> tuple[float, float, float]:
    """Return a Huber line of the residual on the prediction: a point on it, and its slope."""
    total = mean = level = squares = products = 0.0
    for i in range(len(r)):
        weight = weights[i] * min(reach * scales[i] / abs(r[i]), 1.0)
        x = np.float64(predictions[i]) - predictions[0]
        total, mean, level = total + weight, mean + weight * x, level + weight * r[i]
        squares, products = squares + weight * x * x, products + weight * x * r[i]
    mean, level = mean / total, level / total
    variance, covariance = squares / total - mean * mean, products / total - mean * level
    return mean + predictions[0], level, min(covariance / variance, 0.0) if variance > 0 else 0.0


@compiled
def _centred(r: Array, predictions: Array, scales: Array, trend: Any) -> Array:
    mean, level, slope = trend
    centred = np.empty_like(r)
    for i in range(len(r)):
        expected = np.float32(level + slope * (predictions[i] - mean))
        centred[i] = r[i] - clipped(expected, -scales[i], scales[i])
    return centred
