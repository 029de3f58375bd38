"""Watching the predictions move: the learning rate, and longer steps for groups that are far off.

A clipped gradient moves a leaf by at most δ times the learning rate a round. So a far row may ask
for somewhat more than its leaf granted last round. Where such rows are the leaf's majority, the
step grows geometrically; a lone outlier's leaf does not follow it, and its pull stays small. At a
fixed point nothing moves, so the loss's minimiser is unchanged.
"""

import math

import numpy as np

from boosthuber._arrays import Array, blocks
from boosthuber._precision import resolution
from boosthuber._team import Team

_GROWTH = 1.6  # so a leaf speeds up only where far rows are over 1 / 1.6 of its weight
_FEWEST_ROWS = 8


_TINY = np.float32(1e-37)


def _rounding(predictions: Array) -> float:
    """Return by how much the float32 moves of rows in one leaf can differ."""
    return 2 * resolution(float(np.abs(predictions).max()))


def count_leaves(before: Array, now: Array) -> int:
    """Return the number of distinct moves, which is about the last tree's number of leaves."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(now - before)) > _rounding(now)))


class Pace:
    def __init__(self, count: int, team: Team) -> None:
        self._previous = np.empty(count, np.float32)
        self._team = team
        self._asked: tuple[Array, Array] | None = None
        self._first_rate = 0.0
        self.rate: float | None = None

    def remember(self, predictions: Array) -> None:
        self._previous[:] = predictions

    def watch(self, gradient: Array, hessian: Array) -> None:
        """Hold on to this round's derivatives, so that the next round can measure the rate."""
        self._asked = gradient, hessian

    def measure(self, predictions: Array) -> None:
        """Estimate the learning rate. A leaf moves by -rate·Σg/Σh, so rate = Σh·move² / -Σg·move."""
        if self._asked is None:
            return
        (gradient, hessian), self._asked = self._asked, None
        sums = np.zeros(2)
        for block in blocks(len(predictions)):
            move = predictions[block].astype(np.float64) - self._previous[block]
            sums += (hessian[block] * move * move).sum(), -(gradient[block] * move).sum()
        squares, descent = self._team.total(sums)
        if descent > 0 and 0 < squares < np.inf:
            # Regularisers shrink the small leaves of later rounds; the first estimate is cleanest.
            self._first_rate = self._first_rate or float(squares / descent)
            self.rate = max(self._first_rate, float(squares / descent))

    def limit(self, before: Array, now: Array, labels: Array, sampled_share: float) -> float:
        """Set this round's longest requests from a sample of the rows, and return the larger one.

        No row may go faster than the fastest leaf with several far rows did. Otherwise an outlier
        that got a leaf to itself would count as that leaf's majority.
        """
        self._factor = _GROWTH / (self.rate or np.inf)
        requests, r = (before - now) * self._factor, now - labels
        far = np.sort(requests[(requests * np.sign(r) > 0) & (np.abs(requests) < 4 * np.abs(r))])
        fewest = math.ceil(min(_FEWEST_ROWS * sampled_share, len(now) / 20))
        rounding = _rounding(now) * self._factor
        shared = far[fewest - 1 :]
        shared = shared[shared - far[: len(shared)] <= rounding]
        self._lowest = np.float32(min(shared.min(initial=0) + rounding, 0))
        self._highest = np.float32(max(shared.max(initial=0) - rounding, 0))
        return float(max(self._highest, -self._lowest))

    def lengthen(self, predictions: Array, block: slice, r: Array, g: Array, h: Array) -> None:
        """Raise the pull of one block's rows that are moving toward their labels."""
        pull = self._previous[block] - predictions[block].astype(np.float32, copy=False)
        pull *= np.float32(self._factor)
        pull.clip(self._lowest, self._highest, out=pull)
        # A slight dependence on r, so that lone rows in different leaves do not move as one.
        pull *= 1 - 0.02 * np.abs(pull) / (np.abs(r) + np.abs(pull) + _TINY)
        # No further than the label, and never against it.
        zero = np.zeros_like(r)
        np.maximum(pull, np.minimum(r, zero), out=pull)
        np.minimum(pull, np.maximum(r, zero), out=pull)
        pull *= h
        np.copyto(g, pull, where=np.abs(pull) > np.abs(g))
