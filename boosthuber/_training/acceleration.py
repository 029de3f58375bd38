"""Watching the predictions move: the learning rate, and longer steps for groups that are far off.

A clipped gradient moves a leaf by at most δ times the learning rate a round. So a far row may ask
for somewhat more than its leaf granted last round. Where such rows are the leaf's majority, the
step grows geometrically; a lone outlier's leaf does not follow it, and its pull stays small. At a
fixed point nothing moves, so the loss's minimiser is unchanged.
"""

import math
from typing import Any

import numpy as np

from boosthuber._formulas.losses import clipped
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import ONE, ZERO, compiled

_GROWTH = 1.6  # so a leaf speeds up only where far rows are over 1 / 1.6 of its weight
_FEWEST_ROWS = 8


_TINY = np.float32(1e-37)


def _rounding(predictions: Array) -> float:
    """Return by how much the moves of rows in one leaf can differ."""
    return 2 * float(np.spacing(np.abs(predictions).max()))


def count_leaves(before: Array, now: Array) -> int:
    """Return the number of distinct moves, which is about the last tree's number of leaves."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(now - before)) > _rounding(now)))


class Pace:
    def __init__(self, count: int, centre: float, communicator: Communicator) -> None:
        self._centre = centre
        self._previous = np.empty(count, np.float32)  # less the centre, to keep their digits
        self._communicator = communicator
        self._asked: tuple[Array, Array] | None = None
        self._first_rate = 0.0
        self.rate: float | None = None

    def remember(self, predictions: Array) -> None:
        _centred(predictions, self._centre, self._previous)

    def watch(self, gradient: Array, hessian: Array) -> None:
        """Hold on to this round's derivatives, so that the next round can measure the rate."""
        self._asked = gradient, hessian

    def measure(self, predictions: Array) -> None:
        """Estimate the learning rate. Leaves move by -rate·Σg/Σh, so it is Σh·move²/-Σg·move."""
        if self._asked is None:
            return
        (gradient, hessian), self._asked = self._asked, None
        sums = _step_sums(self._previous, predictions, self._centre, gradient, hessian)
        squares, descent = self._communicator.allreduce(sums)
        if descent > 0 and 0 < squares < np.inf:
            # Regularisers shrink the small leaves of later rounds; the first estimate is cleanest.
            self._first_rate = self._first_rate or float(squares / descent)
            self.rate = max(self._first_rate, float(squares / descent))

    @property
    def _factor(self) -> float:
        """From a move to the request that it allows."""
        return _GROWTH / (self.rate or np.inf)

    def longest_request(self, before: Array, now: Array) -> float:
        moves = now - before
        return float(max(moves.max(), -moves.min())) * self._factor

    def limit(
        self, before: Array, now: Array, r: Array, asked: Array, sampled_share: float
    ) -> float:
        """Set this round's longest requests from a sample of the rows, and return the larger one.

        `asked` is what each row would ask for unaided. No row may go faster than the fastest leaf
        in which several rows, and a third of all, are held back. Otherwise an outlier could run
        off in a leaf of its own, or on the back of good rows that need no help.
        """
        requests = (before - now) * self._factor
        held_back = np.sort(
            requests[(requests * np.sign(r) > 0) & (np.abs(asked) < 0.9 * np.abs(r))]
        )
        fewest = math.ceil(min(_FEWEST_ROWS * sampled_share, len(now) / 20))
        rounding = _rounding(now) * self._factor
        # Rows that moved alike share a leaf. Every `fewest`-th row finds all large enough leaves.
        moves = held_back[::fewest]
        held, everyone = (
            rows.searchsorted(moves + rounding, "right") - rows.searchsorted(moves - rounding)
            for rows in (held_back, np.sort(requests))
        )
        moves = moves[(held >= fewest) & (3 * held >= everyone)]
        self._lowest = np.float32(min(moves.min(initial=0) + rounding, 0))
        self._highest = np.float32(max(moves.max(initial=0) - rounding, 0))
        return float(max(self._highest, -self._lowest))

    def follow(self, predictions: Array, block: slice, r: Array, g: Array, h: Array) -> None:
        """Note where one block's predictions are."""
        _centred(predictions[block], self._centre, self._previous[block])

    def lengthen(self, predictions: Array, block: slice, r: Array, g: Array, h: Array) -> None:
        """Do that too, and raise the pull of the rows that are moving toward their labels."""
        limits = self._centre, np.float32(self._factor), self._lowest, self._highest
        _lengthen(self._previous[block], np.ascontiguousarray(predictions[block]), r, limits, g, h)


@compiled
def _centred(predictions: Array, centre: float, out: Array) -> None:
    for i in range(len(out)):
        out[i] = predictions[i] - centre


@compiled
def _lengthen(
    previous: Array, predictions: Array, r: Array, limits: tuple[Any, ...], g: Array, h: Array
) -> None:
    centre, factor, lowest, highest = limits
    for i in range(len(r)):
        now = np.float32(predictions[i] - centre)
        request = clipped((previous[i] - now) * factor, lowest, highest)
        previous[i] = now
        # A slight dependence on r, so that lone rows in different leaves do not move as one.
        request *= ONE - np.float32(0.02) * abs(request) / (abs(r[i]) + abs(request) + _TINY)
        # No further than the label, and never against it.
        pull = h[i] * (clipped(request, ZERO, r[i]) if r[i] > 0 else clipped(request, r[i], ZERO))
        g[i] = pull if abs(pull) > abs(g[i]) else g[i]


@compiled
def _step_sums(previous: Array, predictions: Array, centre: float, g: Array, h: Array) -> Array:
    squares = descent = 0.0
    for i in range(len(g)):
        move = predictions[i] - centre - previous[i]
        squares += h[i] * move * move
        descent -= g[i] * move
    return np.array([squares, descent])
