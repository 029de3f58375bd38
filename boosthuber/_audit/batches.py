"""What a batch of new labels shows as a whole, and no single row can.

Each test allows for a model's usual miscalibration, which enough rows would otherwise prove.
"""

import numpy as np
from scipy.special import bdtrc

from boosthuber._audit.findings import AS_A_FACTOR
from boosthuber._audit.verdicts import COVERAGE
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import number

_CHANCE = 0.001  # of a finding, from a model that is only just within its allowance
_MOST_ON_ONE_SIDE = 0.55  # of the labels: a shift by an eighth of the noise is no news
_MOST_OUTSIDE = 2 * (1 - COVERAGE)
FEWEST_ROWS = np.log(_CHANCE) / np.log(_MOST_ON_ONE_SIDE)  # that can show a shift


def _exceeds(marked: Array, allowed: float) -> bool:
    """Whether more than this share is marked, by a binomial test."""
    count = np.count_nonzero(marked)
    return bool(count and bdtrc(count - 1, len(marked), allowed) < _CHANCE)


def shift(labels: Array, expected: Array, margins: Array, which: str = "labels") -> str | None:
    """Say how far the labels lie off, if most lie to one side by more than their margins."""
    for side, marked in (
        ("above", labels > expected + margins),
        ("below", labels < expected - margins),
    ):
        if _exceeds(marked, _MOST_ON_ONE_SIDE):
            return f"The {which} lie {_size(labels, expected)} {side} the expected."
    return None


def _size(labels: Array, expected: Array) -> str:
    """Return a ratio if most labels are amounts, and else a difference."""
    amounts = (labels > 0) & (expected > 0)
    if 2 * amounts.sum() < len(labels) or (expected < 0).any():
        return number(abs(np.median(labels - expected)), 2)
    ratio = float(np.median(labels[amounts] / expected[amounts]))
    if (factor := max(ratio, 1 / ratio)) < AS_A_FACTOR:
        return f"{number(100 * abs(ratio - 1), 2)}%"
    return f"{factor:.1f} times" if factor < 10 else f"{number(factor, 2)} times"


def strays(labels: Array, low: Array, high: Array, margins: Array) -> str | None:
    """Say how many labels lie outside their range, if too many do."""
    if not _exceeds((labels < low - margins) | (labels > high + margins), _MOST_OUTSIDE):
        return None
    share = np.mean((labels < low) | (labels > high))
    return f"Of the labels, {share:.0%} fall outside their {COVERAGE:.0%} range."
