"""Where the labels lie and how widely they spread, measured so that wrong ones do not count."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise.codes import certain_codes
from boosthuber._utilities.arrays import Array, require_finite
from boosthuber._utilities.communicator import ALONE, Communicator
from boosthuber._utilities.sample import Sample

_FEWEST_DIFFERENT = 5  # rows; fewer that are off an otherwise constant label are taken for errors
_HEAVIEST_ROW = 0.01  # of the rows: one row is one observation of the noise, whatever its weight


class LabelSummary(NamedTuple):
    centre: float
    """The weighted median."""
    spread: float
    """A typical distance from the centre; zero only if the labels are constant."""


def summarise(
    labels: Array, weights: Array | None, sample: Sample, communicator: Communicator
) -> LabelSummary:
    sampled = sample.take(labels).astype(np.float64)
    if not np.isfinite(sampled).all():
        require_finite(labels, "y_true")
    centre = sample.quantile(sampled, 0.5)
    spread = sample.quantile(np.abs(sampled - centre), 0.5)
    if spread == 0:
        spread = _spread_of_the_rest(labels, weights, centre, communicator)
    return LabelSummary(centre, spread)


def summarise_sample(labels: Array, counts: Array) -> LabelSummary:
    return summarise(labels, counts, Sample(len(labels), counts, ALONE, len(labels)), ALONE)


def capped(counts: Array) -> Array:
    """Return the weights with none so large that its one row would stand for the noise."""
    typical = np.median(counts[counts > 0]) if counts.any() else 0
    return np.minimum(counts, typical * max(_HEAVIEST_ROW * len(counts), 10))


def _spread_of_the_rest(
    labels: Array, weights: Array | None, centre: float, communicator: Communicator
) -> float:
    """Return the geometric mean distance of the rows off the centre, however rare, but no codes."""
    off = labels != centre if weights is None else (labels != centre) & (weights > 0)
    off[off] = ~certain_codes(labels[off])
    logs = np.log(np.abs(labels[off].astype(np.float64) - centre))
    mass = np.ones(len(logs)) if weights is None else weights[off]
    sums = np.array([len(labels), len(logs), mass.sum(), (mass * logs).sum()], np.float64)
    rows, different, total, log_sum = communicator.allreduce(sums)
    if different < min(_FEWEST_DIFFERENT, rows / 10):
        return 0.0
    return float(np.exp(log_sum / total))
