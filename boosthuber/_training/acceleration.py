"""Longer steps for groups of rows that are far off.

A clipped gradient moves a leaf by at most δ times the learning rate a round. So a far row may ask
for somewhat more than its leaf granted last round. Where such rows are the leaf's majority, the
step grows geometrically; a lone outlier's leaf does not follow it, and its pull stays small. At a
fixed point nothing moves, so the loss's minimiser is unchanged.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._formulas.losses import clipped
from boosthuber._noise import settings
from boosthuber._training.derivatives import Adjustment, Step, new_derivatives, write_derivatives
from boosthuber._training.learning_rate import Positions
from boosthuber._training.probe import Probe
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.compiled import ONE, ZERO, compiled

_GROWTH = 1.6  # so a leaf speeds up only where far rows are over 1 / 1.6 of its weight
_FEWEST_ROWS = 8
_TINY = np.float32(1e-37)


class Limits(NamedTuple):
    factor: np.float32
    """From a move to the request that it allows."""
    lowest: np.float32
    highest: np.float32


class Acceleration:
    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._remembered = False

    @staticmethod
    def limits(probe: Probe, step: Step, rate: float | None) -> Limits | None:
        """Return this round's longest requests, or None if no group is being held back.

        No row may go faster than the fastest leaf in which several rows, and most of all, are
        held back. Otherwise an outlier could run off in a leaf of its own, or on the back of good
        rows that need no help.
        """
        factor = _GROWTH / (rate or np.inf)
        requests = (probe.before - probe.latest) * factor
        if max(requests.max(), -requests.min()) <= step.least_request:
            return None
        probed, r = Rows(probe.labels, probe.latest), probe.residuals
        g, h = new_derivatives(probed)
        write_derivatives(step, probed, g, h)
        held_back = np.sort(
            requests[(requests * np.sign(r) > 0) & (np.abs(g / h) < settings.HELD_BACK * np.abs(r))]
        )
        fewest = math.ceil(min(_FEWEST_ROWS * probe.sample.share, len(r) / 20))
        if len(held_back) < fewest:
            return None
        rounding = probe.rounding * factor
        # Rows that moved alike share a leaf. Every `fewest`-th row finds all large enough leaves.
        moves = held_back[::fewest]
        held, everyone = (
            rows.searchsorted(moves + rounding, "right") - rows.searchsorted(moves - rounding)
            for rows in (held_back, np.sort(requests))
        )
        moves = moves[(held >= fewest) & (held >= settings.FAR_LEAF * everyone)]
        lowest = np.float32(min(moves.min(initial=0) + rounding, 0))
        highest = np.float32(max(moves.max(initial=0) - rounding, 0))
        return Limits(np.float32(factor), lowest, highest) if lowest or highest else None

    def adjustment(
        self, predictions: Array, limits: Limits | None, remember: bool
    ) -> Adjustment | None:
        """Return this round's pass. Positions are kept only while needed, since that costs time."""
        remembered, self._remembered = self._remembered, remember or limits is not None
        if remembered and limits:
            return partial(self._lengthen, predictions, limits)
        return partial(self._remember, predictions) if self._remembered else None

    def _remember(self, predictions: Array, block: slice, r: Array, g: Array, h: Array) -> None:
        self._positions.remember(predictions, block)

    def _lengthen(
        self, predictions: Array, limits: Limits, block: slice, r: Array, g: Array, h: Array
    ) -> None:
        previous, now = self._positions.values[block], np.ascontiguousarray(predictions[block])
        _lengthen(previous, now, r, (self._positions.centre, *limits), g, h)


@compiled
def _lengthen(
    previous: Array, predictions: Array, r: Array, limits: tuple[Any, ...], g: Array, h: Array
) -> None:
    """Raise the pull of the rows that are moving toward their labels, and note where they are."""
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
