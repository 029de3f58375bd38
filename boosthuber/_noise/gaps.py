"""The codes and the far labels that a quantile must not follow, as the labels alone show them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boosthuber._noise.shape import LabelShape, among, shape_of
from boosthuber._noise.tails import tail_limit
from boosthuber._utilities.arrays import LARGEST_LABEL, Array
from boosthuber._utilities.quantiles import quantile

ORDINARY, TIE, FAR, CODE = range(4)
_MOST_BEYOND = 0.15  # share of the rows; a larger group beyond a gap is a second mode, and real
_MOST_NEGATIVE = 0.02  # share of the labels, up to which they are amounts


def limits_of(values: Array, rows: int, sampled_share: float) -> tuple[float, float]:
    """Return the ends of the values that lie inside any gap. They are some of `rows` rows."""
    if not len(values):
        return -np.inf, np.inf
    centre = quantile(values, 0.5)
    sizes = np.abs(values - centre)
    unit = quantile(sizes, 0.5) or float(sizes.mean()) or 1.0
    ends = []
    for side in (-1, 1):
        distances = side * (values - centre) / unit
        limit = tail_limit(distances, sampled_share)
        few = np.count_nonzero(distances > limit) <= _MOST_BEYOND * rows
        ends.append(centre + side * unit * (limit if few else np.inf))
    return ends[0], ends[1]


class LabelGaps(NamedTuple):
    shape: LabelShape
    lowest: float
    highest: float

    @staticmethod
    def of(labels: Array, sampled_share: float) -> "LabelGaps":
        return _gaps_of(labels.astype(np.float64).tobytes(), sampled_share)

    def kinds(self, labels: Array) -> Array:
        kinds = ((labels < self.lowest) | (labels > self.highest)) * np.uint8(FAR)
        kinds[among(labels, self.shape.ties)] = TIE
        kinds[among(labels, self.shape.codes)] = CODE
        return kinds


@lru_cache(maxsize=8)  # a metric asks again every round
def _gaps_of(packed: bytes, sampled_share: float) -> LabelGaps:
    labels = np.frombuffer(packed).clip(-LARGEST_LABEL, LARGEST_LABEL)
    shape = shape_of(labels, np.ones(len(labels)))
    rest = labels[~among(labels, shape.ties) & ~among(labels, shape.codes)]
    lowest, highest = limits_of(rest, len(labels), sampled_share)
    if (rest > 0).any() and np.mean(labels < 0) <= _MOST_NEGATIVE:
        # Among amounts, a hundredth is as far as a hundredfold. Zeros count as the smallest.
        least = rest[rest > 0].min() / 2
        low, high = limits_of(np.log(rest.clip(least)), len(labels), sampled_share)
        with np.errstate(over="ignore"):
            lowest = max(lowest, np.exp(low)) if low > np.log(least) else lowest
            highest = min(highest, np.exp(high))
    return LabelGaps(shape, float(lowest), float(highest))
