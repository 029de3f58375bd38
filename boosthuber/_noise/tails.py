"""The tail test: good labels may thin out at any steady pace, and wrong ones lie beyond a gap.

It works on log(1 + distance), where a Pareto tail is exponential and lighter ones fall faster.
"""

import numpy as np
from scipy.special import bdtrc

from boosthuber._utilities.arrays import Array

_LINEAR_WITHIN = 3  # median absolute residuals, about 2 sd; the logarithm is for what lies beyond
_NEAREST = 5  # in the same units; no gap within that counts
_MOST_WRONG = 0.4  # share of the rows on one side; the majority is right
_FEWEST_INSIDE, _LEAST_INSIDE = 30, 0.06  # rows, and their share, that give the tail's pace
_STEEPEST = 0.12  # the least scale, about a normal tail's; heaps of equal labels look steeper
_DOUBT = 1  # standard error, by which the tail's scale may be larger than it seems
_EXCESS = 15  # times the rows that the tail expects, from which so many are no part of it
_CHANCE = 0.01  # that the heavier tail holds so many by luck, shared among the sizes up to theirs
_COST = 3  # of calling a real label wrong, over that of missing a wrong one


def tail_limit(distances: Array, sampled_share: float = 1.0, spacing: float = 0.0) -> float:
    """Return the distance beyond which rows are too many for the tail just inside them.

    `distances` are signed and in units of the noise. They may be a sample of the rows to be judged.
    Where labels heap at values a log `spacing` apart, no steeper tail than that can be seen.

    >>> real, wrong = np.random.default_rng(0).standard_t(3, 2000), np.linspace(60, 80, 30)
    >>> bool(real.max() < tail_limit(real))
    True
    >>> bool(np.quantile(real, 0.99) < tail_limit(np.r_[real, wrong]) < 60)
    True
    """
    u = -np.sort(-np.sign(distances) * np.log1p(np.abs(distances) / _LINEAR_WITHIN))
    if len(u) < _FEWEST_INSIDE / 3:
        return np.inf
    # For each number of rows beyond, fit an exponential to twice as many inside them. Their outer
    # quarter may hold faults too, so it is only counted.
    beyond, fewest = np.arange(int(_MOST_WRONG * len(u))), int(_LEAST_INSIDE * len(u))
    inside = np.minimum((2 * beyond).clip(max(fewest, _FEWEST_INSIDE)), len(u) - 1 - beyond)
    # The other side has a pace of its own, so the fit crosses the centre only if it must.
    inside = np.minimum(inside, np.maximum(np.sum(u > 0) - beyond, _FEWEST_INSIDE * 4 // 3))
    outer, sums = inside // 4, np.r_[0, u.cumsum()]
    start, end, nearest = u[beyond + outer], u[beyond + inside], u[(beyond - 1).clip(0)]
    spans = sums[beyond + inside] - sums[beyond + outer] + outer * start - inside * end
    steepest = max(_STEEPEST, spacing)
    scale = (spans / (inside - outer)).clip(steepest)
    expected = outer * np.exp((start - nearest) / scale)
    # If the rows beyond are real too, they belong in the fit, which makes the tail heavier.
    heavier = (spans + beyond * (start - end)) / (inside - outer)
    heavier = (heavier * (1 + _DOUBT / np.sqrt(inside - outer))).clip(steepest)
    chance = bdtrc(beyond - 1, beyond + outer, np.exp((start - nearest) / heavier))

    # Many rows beyond few need as wide a gap, or a tail that stays level for decades would pass.
    proven = (np.minimum(beyond, 2 * outer) > _EXCESS * expected) & (beyond * chance < _CHANCE)
    proven &= nearest > np.log1p(_NEAREST / _LINEAR_WITHIN)
    if proven.any():
        k = int(np.where(proven, beyond - _COST * expected, -np.inf).argmax())
        margin = min(u[k - 1] - u[k], scale[k]) / 2
        limit = np.clip(
            start[k] + scale[k] * np.log(outer[k] * _EXCESS), u[k] + margin, u[k - 1] - margin
        )
    else:
        lone = start[0] + heavier[0] * np.log(outer[0] / _CHANCE / sampled_share)
        limit = max(lone, u[0] + scale[0])
    return float(_LINEAR_WITHIN * np.expm1(min(limit, 700)))
