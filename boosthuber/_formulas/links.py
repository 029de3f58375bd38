"""The scale on which trees are added up, and the way back to label units."""

from typing import NamedTuple

import numpy as np

from boosthuber._utilities.arrays import Array

_LARGEST_RAW = 1e30  # keeps absurd labels inside float32
_LARGEST_LOG = 700  # whose exponential float64 still holds


class Link(NamedTuple):
    """raw = (y - centre) / unit, or with `log` the same of ln(max(y + shift, floor)).

    It works in float64, before a booster rounds the labels to float32.

    >>> Link(log=True, centre=np.log(100)).labels(np.array([0, np.log(3)])).round(9)
    array([100., 300.])
    """

    log: bool = False
    centre: float = 0.0
    unit: float = 1.0
    floor: float = 1e-300
    shift: float = 0.0
    least: float = -np.inf
    """No prediction is lower. An exported booster does not know of it."""

    def raw(self, labels: Array) -> Array:
        if self.log:
            labels = np.log(np.maximum(labels + self.shift, self.floor))
        with np.errstate(over="ignore"):
            return ((labels - self.centre) / self.unit).clip(-_LARGEST_RAW, _LARGEST_RAW)

    def labels(self, raw: Array) -> Array:
        values = self.centre + self.unit * raw.astype(np.float64)
        if self.log:
            return np.exp(values.clip(max=_LARGEST_LOG)) - self.shift
        return np.maximum(values, self.least, out=values)

    @property
    def slope(self) -> float:
        """The label units that one raw unit spans at the centre."""
        return self.unit * (float(np.exp(self.centre)) if self.log else 1.0)
