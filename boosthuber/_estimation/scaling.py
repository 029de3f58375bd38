"""Labels centred and scaled in float64, before a booster rounds them to float32."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise.labels import summarise
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.communicator import ALONE
from boosthuber._utilities.sample import Sample

_LARGEST = 1e30  # keeps absurd labels inside float32


class Scaling(NamedTuple):
    centre: float
    spread: float
    tied: bool
    """Whether most labels equal the centre exactly, as zeros do among claims."""

    @classmethod
    def of(cls, counts: Array, labels: Array) -> "Scaling":
        summary = summarise(labels, counts, Sample(len(labels), counts, ALONE, len(labels)), ALONE)
        tied = summary.spread > 0 and np.average(labels == summary.centre, weights=counts) > 0.5
        return cls(summary.centre, summary.spread or 1.0, bool(tied))

    def scaled(self, labels: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((labels - self.centre) / self.spread).clip(-_LARGEST, _LARGEST)
