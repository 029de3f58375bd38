"""An axis that is linear, or logarithmic away from zero, with round numbers for its ticks."""

import math
from typing import NamedTuple

import numpy as np

from boosthuber._audit.findings import number
from boosthuber._utilities.arrays import Array

_MOST_TICKS = 8
_LEAST_GAP = 0.06  # of the axis, between two ticks


class Tick(NamedTuple):
    position: float
    text: str


class Axis(NamedTuple):
    low: float
    high: float
    bend: float | None
    """The size below which a logarithmic axis turns linear; None if it is linear throughout."""

    def scaled(self, values: Array) -> Array:
        return values if self.bend is None else np.arcsinh(values / self.bend)

    def shares(self, values: Array) -> Array:
        """Return 0 for the low end and 1 for the high one. What lies beyond is put on the end."""
        first, last = self.scaled(np.array([self.low, self.high]))
        return (self.scaled(values.clip(self.low, self.high)) - first) / (last - first)

    def ticks(self) -> list[Tick]:
        values = self._even_steps() if self.bend is None else self._powers(self.bend)
        values = values[(self.low <= values) & (values <= self.high)]
        ticks: list[Tick] = []
        for value, share in zip(values, self.shares(values), strict=True):
            if not ticks or share - ticks[-1].position >= _LEAST_GAP:
                short = value == 0 or 1e-4 <= abs(value) < 1e10 or len(f"{value:.12g}") > 8
                ticks.append(Tick(float(share), number(value + 0.0) if short else f"{value:.3g}"))
        return ticks

    def _even_steps(self) -> Array:
        least = (self.high - self.low) / _MOST_TICKS
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        return step * (math.ceil(self.low / step) + np.arange(_MOST_TICKS + 1.0))

    def _powers(self, bend: float) -> Array:
        largest = max(-self.low, self.high)
        powers = 10.0 ** np.arange(math.floor(math.log10(bend)), math.log10(largest) + 1)
        if largest < 1000 * max(self.low, bend):  # too few powers of ten to go by
            powers = np.outer(powers, [1, 2, 5]).ravel()
        powers = powers[powers >= bend]
        return np.r_[-powers[::-1], 0, powers]
