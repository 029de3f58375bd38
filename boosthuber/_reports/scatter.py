"""Where the points go in the picture of label against expected."""

from typing import NamedTuple

import numpy as np

from boosthuber._audit.examination import Examination
from boosthuber._reports.axes import Axis, Tick
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array

WIDTH, HEIGHT = 640, 420
_MOST_GOOD, _MOST_WRONG = 3000, 1000  # points, which keeps the picture under 100 kB
_TOP_SUSPECTS = 100  # always drawn; the others are sampled
_SKEWED = 2.5  # times further from the median to the 99% quantile than to the 1% one
_BEND_QUANTILE = 0.02  # of the sizes: the logarithm holds for nearly all labels
# How far the axis follows wrong labels: three slipped digits, or twice the good labels' span.
_LOG_REACH, _LINEAR_REACH = 1000, 2
_MARGIN = 0.03  # of the axis, around the outermost points

Point = tuple[float, float]


class Scatter(NamedTuple):
    across: list[Tick]
    up: list[Tick]
    diagonal: list[Point]
    good: list[Point]
    wrong: list[Point]
    above: list[Point]
    """Wrong labels beyond the top, drawn on it."""
    below: list[Point]
    logarithmic: bool
    sampled: bool


def scatter(data: Dataset, found: Examination) -> Scatter:
    rng, suspects = np.random.default_rng(0), found.suspects()

    def some(rows: Array, most: int) -> Array:
        return rng.choice(rows, min(most, len(rows)), replace=False)

    good = some(np.flatnonzero(found.score <= 0), _MOST_GOOD)
    wrong = np.r_[suspects[:_TOP_SUSPECTS], some(suspects[_TOP_SUSPECTS:], _MOST_WRONG)]
    expected = found.expected[np.r_[good, wrong]]
    usual = np.r_[data.y[good], expected]
    bend = _bend(usual)
    across, up = (
        _axis(expected, bend),
        _axis(np.r_[usual, _within_reach(data.y[wrong], usual, bend)], bend),
    )

    def points(x: Array, y: Array) -> list[Point]:
        return list(zip(WIDTH * across.shares(x), HEIGHT * (1 - up.shares(y)), strict=True))

    def of(rows: Array) -> list[Point]:
        return points(found.expected[rows], data.y[rows])

    above, below = data.y[wrong] > up.high, data.y[wrong] < up.low
    ends = np.array([max(across.low, up.low), min(across.high, up.high)])
    return Scatter(
        [Tick(WIDTH * share, text) for share, text in across.ticks()],
        [Tick(HEIGHT * (1 - share), text) for share, text in up.ticks()],
        points(ends, ends),
        of(good),
        of(wrong[~above & ~below]),
        of(wrong[above]),
        of(wrong[below]),
        logarithmic=bend is not None,
        sampled=len(good) + len(wrong) < len(data.y),
    )


def _bend(usual: Array) -> float | None:
    low, middle, high = np.quantile(usual, [0.01, 0.5, 0.99])
    skewed = high - middle > _SKEWED * (middle - low) and high > _SKEWED * abs(low)
    return float(np.quantile(np.abs(usual[usual != 0]), _BEND_QUANTILE)) / 2 if skewed else None


def _within_reach(labels: Array, usual: Array, bend: float | None) -> Array:
    low, high = usual.min(), usual.max()
    if bend is None:
        low, high = low - _LINEAR_REACH * (high - low), high + _LINEAR_REACH * (high - low)
    else:
        low, high = min(low, 0), high * _LOG_REACH
    return labels[(low <= labels) & (labels <= high)]


def _axis(values: Array, bend: float | None) -> Axis:
    ends = Axis(0, 0, bend).scaled(np.array([values.min(), values.max()]))
    # A constant prediction still needs an axis of some length.
    ends += np.array([-1, 1]) * _MARGIN * (np.ptp(ends) or abs(ends[0]) or 1)
    low, high = ends if bend is None else bend * np.sinh(ends)
    return Axis(float(low), float(high), bend)
