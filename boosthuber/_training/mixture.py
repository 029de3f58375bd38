"""The rule behind `AutoRobust`: Huber's loss on each row's own scale, and no say for bad labels.

docs/method.md explains each part and what it is for.
"""

from typing import Any

import numpy as np

from boosthuber._formulas.losses import clipped
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._training.probe import Probe
from boosthuber._training.tracking import NoiseTracker, leaf_rows_for
from boosthuber._utilities.arrays import Array, Rows, blocks, residuals
from boosthuber._utilities.compiled import ONE, compiled
from boosthuber._utilities.quantiles import NORMAL_MAD

_DELTA = 2.5  # scales, or 1.7 standard deviations; wide, since bad labels have lost their say
_NARROWEST_DELTA = 1  # before they have, and for tied labels: below it the trees learn too slowly
_LEAST_HESSIAN = 0.5  # of a far row that can have a leaf of its own; less lets that overshoot
_TIE_POWER = 4  # δ widens by the untied labels' share to this power: ties need a median, no mean
_TIE_SLOPE = 3  # a tied label holds its predictions this much more firmly, as a median would


@compiled
def _write(
    r: Array, scales: Array, weights: Array, bins: Array, shared: Any, g: Array, h: Array
) -> None:
    tie_slope, reach, least_scale, least_hessian, tie_bin = shared
    for i in range(len(r)):
        slope = tie_slope if bins[i] == tie_bin else ONE
        delta = reach * max(scales[i], least_scale * weights[i])
        g[i] = weights[i] * clipped(slope * r[i], -delta, delta)
        h[i] = weights[i] * clipped(delta / abs(r[i]), least_hessian, ONE)


class Mixture:
    """It is its own step, since its arrays are too large to make anew each time."""

    mean_hessian = 1.0

    def __init__(self, rows: Rows, probe: Probe, labels: LabelSummary) -> None:
        self.start, self._noise = labels.centre, NoiseTracker(probe, labels)
        self._bins = self._noise.model.bins(rows.labels)
        self._weights = np.ones(len(rows.labels), np.float32)
        self.scale = self.bad_share = 0.0
        self._pull = 1.0
        untied = self._noise.model.untied
        self._delta = _NARROWEST_DELTA + (_DELTA - _NARROWEST_DELTA) * untied**_TIE_POWER

    @property
    def leaf_rows(self) -> float:
        return leaf_rows_for(self.bad_share)

    def update(self, rows: Rows, now: Round, most_pull: float = 1.0) -> "Mixture":
        if now.leaves is None:
            return self
        noise = self._noise
        noise.update(now, now.leaves)
        self.scale, self.bad_share = noise.scales.typical / NORMAL_MAD, noise.bad_share
        pull = min(noise.pull, most_pull)
        if min(pull, self._pull) < 1:
            self._weigh(rows, pull)
        delta = self._delta if now.progress else _NARROWEST_DELTA
        tie_slope = min(_TIE_SLOPE, max(1 / now.rate, 1))  # or a leaf would pass its labels
        # LightGBM counts rows by Hessian, and would overlook a rare category that is far off.
        least_hessian = min(_LEAST_HESSIAN * now.gain, 1) if now.lone_leaves else 1
        shared = tie_slope, delta, noise.scales.least, least_hessian
        self._shared = *map(np.float32, shared), np.uint8(noise.model.tie_bin)
        return self

    def _weigh(self, rows: Rows, pull: float) -> None:
        self._pull = pull
        for block in blocks(len(rows.labels)):
            labels, scales = rows.labels[block], self._noise.scales.values[block]
            r = residuals(rows.predictions[block], labels, rows)
            r = self._noise.centred(r, rows.predictions[block], scales)
            good = self._noise.model.chances(r, scales, labels, self._bins[block])
            self._weights[block] = np.float32(pull) + np.float32(1 - pull) * good

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        by_row = self._noise.scales.values[block], self._weights[block], self._bins[block]
        _write(r, *by_row, self._shared, gradient, hessian)

    def losses(self, r: Array, rows: Rows) -> Array:
        return self._noise.model.losses(r, self._noise.scales.values, rows.labels, self._bins)
