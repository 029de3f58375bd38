"""Which labels a total may leave out: only those that even a heavy real tail cannot account for.

Dropping one real extreme label costs a total dearly, so being probably wrong is not enough.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from boosthuber._estimation.judge import LARGEST_LABEL, Assessment
from boosthuber._noise import settings
from boosthuber._noise.model import NoiseModel
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array

_ROWS_PER_NEIGHBOUR = 100  # set aside, for each row over which their density is smoothed
_FEWEST_FOR_A_TAIL = 20  # rows; with fewer, the noise model alone decides


class TailLimits(NamedTuple):
    noise: NoiseModel
    typical_weight: float
    low: float = 0.0
    high: float = 0.0

    def excesses(self, labels: Array, weights: Array, seen: Assessment) -> Array:
        """Return the log of label over expected, whose tail is exponential for a Pareto's."""
        good = self.noise.good
        labels, centres = labels.clip(-LARGEST_LABEL, LARGEST_LABEL), good.centres(seen.predictions)
        noise = good.widths_at(seen.predictions) * good.family.units(centres)
        # For labels near or below zero, the noise stands in for their level.
        levels = np.maximum(np.abs(centres), noise) * np.maximum(seen.widening, 1)
        distances = labels - centres
        logs = np.log1p(np.abs(distances) / levels)
        # A rate on a short exposure is extreme by nature, so it is judged as an amount too.
        logs += np.log((weights / self.typical_weight).clip(1e-9, 1)) * (logs > math.log(2))
        return np.sign(distances) * logs.clip(min=0)

    def set_aside(self, labels: Array, weights: Array, seen: Assessment) -> Array:
        excesses = self.excesses(labels, weights, seen)
        beyond = (excesses >= self.high) | ((excesses <= self.low) & (seen.log_odds > 0))
        placeholders = among(labels, self.noise.shape.placeholders)
        real = among(labels, self.noise.shape.point_masses) | (labels == 0)
        return (placeholders | beyond) & ~real


def fit_limits(
    noise: NoiseModel, labels: Array, weights: Array, seen: Assessment, all_rows: int
) -> TailLimits:
    """Fit on a sample of `all_rows` rows."""
    limits = TailLimits(noise, float(np.median(weights)))
    used = noise.shape.continuous(labels) & (labels != 0)
    excesses, believed = (
        limits.excesses(labels, weights, seen)[used],
        seen.log_odds[used] < settings.SURE,
    )
    low, high = (_limit(side * excesses, believed, all_rows / len(labels)) for side in (-1, 1))
    return limits._replace(low=-low, high=high)


def _limit(excesses: Array, believed: Array, unsampled_factor: float) -> float:
    """Return the least excess from which the rows are too many for the believed ones' tail."""
    if np.count_nonzero(believed) < _FEWEST_FOR_A_TAIL:
        return float(excesses[~believed & (excesses > 0)].min(initial=np.inf))
    start, end = np.quantile(excesses[believed], [settings.TAIL_FROM, settings.TAIL_TO])
    slope = (end - start) / math.log((1 - settings.TAIL_FROM) / (1 - settings.TAIL_TO))
    slope = max(slope, excesses[believed].std() / 2, 1e-12)  # ties can make the quantiles equal
    in_tail = (1 - settings.TAIL_TO) * np.count_nonzero(believed)
    alone = end + slope * math.log(in_tail * unsampled_factor / settings.TAIL_CHANCE)

    furthest = -np.sort(-excesses[excesses > end])
    found, expected = np.arange(1, len(furthest) + 1), in_tail * np.exp((end - furthest) / slope)
    too_many = pdtrc(found - 1, expected) < settings.TAIL_CHANCE
    surplus = too_many * (found - expected / settings.TAIL_REAL_SHARE)
    if not (surplus > 0).any():
        return float(alone)
    return float(min(alone, furthest[_sparsest(furthest, int(surplus.argmax()))]))


def _sparsest(descending: Array, last: int) -> int:
    """Return the place, from `last` to twice as far in, around which the rows lie thinnest.

    The real tail may be lighter than was allowed for, and then the faults reach further in.
    """
    reach = 1 + last // _ROWS_PER_NEIGHBOUR
    places = np.arange(last, max(min(2 * last + 1, len(descending) - reach), last + 1))
    inner = descending.take(places + reach, mode="clip")
    return int(places[(descending[places + 1 - reach] - inner).argmax()])
