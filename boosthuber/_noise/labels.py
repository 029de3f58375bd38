"""Where the labels lie and how widely they spread, measured so that wrong ones do not count."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise import settings
from boosthuber._noise.codes import certain_codes
from boosthuber._utilities.arrays import Array, require_finite
from boosthuber._utilities.communicator import ALONE, Communicator
from boosthuber._utilities.quantiles import quantile
from boosthuber._utilities.sample import Sample


class LabelSummary(NamedTuple):
    centre: float
    """The weighted median."""
    spread: float
    """A typical distance from the centre; zero only if the labels are constant."""
    gap: float
    """If many labels equal the centre exactly, how far off the others lie; or else zero."""


def summarise(
    labels: Array, weights: Array | None, sample: Sample, communicator: Communicator
) -> LabelSummary:
    sampled = sample.take(labels).astype(np.float64)
    if not np.isfinite(sampled).all():
        require_finite(labels, "y_true")
    centre = sample.quantile(sampled, 0.5)
    distances = np.abs(sampled - centre)
    spread = sample.quantile(distances, 0.5)
    if spread == 0:
        spread = _spread_of_the_rest(labels, weights, centre, communicator)
    others, gap = distances > 0, 0.0
    if sample.size - np.count_nonzero(others) >= max(
        settings.MANY_TIES * sample.size, 2 * settings.FEWEST_REPEATS
    ):
        gap = spread
        if np.count_nonzero(others) >= settings.FEWEST_DIFFERENT:
            gap = quantile(distances[others], 0.75, sample.counts()[others])
    return LabelSummary(centre, spread, gap)


def summarise_sample(labels: Array, counts: Array) -> LabelSummary:
    return summarise(labels, counts, Sample(len(labels), counts, ALONE, len(labels)), ALONE)


def capped(counts: Array) -> Array:
    """Return the weights with none so large that its one row would stand for the noise."""
    typical = np.median(counts[counts > 0]) if counts.any() else 0
    return np.minimum(counts, typical * max(settings.HEAVIEST_ROW * len(counts), 10))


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
    if different < min(settings.FEWEST_DIFFERENT, rows / 10):
        return 0.0
    return float(np.exp(log_sum / total))
