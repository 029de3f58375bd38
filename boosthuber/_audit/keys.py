"""The columns that say what a row is of, and finding those that name its series."""

from typing import NamedTuple

import numpy as np

from boosthuber._audit.medians import Segments
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, shuffled

GROUPS = -1  # in place of a column's position
FEWEST_IN_A_CATEGORY = 3  # rows; of two that disagree, either may be the wrong one
LOOKED_AT = 30_000  # rows, of whole periods or whole categories
_APART = 0.95  # share of the rows that are alone in their series and period
_OCCUPIED = 0.3  # share of its periods in which a series has a row; by chance, 84% are then alone
_MOST_COLUMNS = 4  # as for a country, a shop, an article and its size
_REGULAR, _ALIKE = 0.6, 0.15  # share of the steps in time that lie so near the usual one


class Key(NamedTuple):
    columns: tuple[int, ...]
    codes: Array
    """A whole number for each row."""


def cells_of(data: Dataset, column: int) -> Array:
    return data.groups if column == GROUPS and data.groups is not None else data.X[:, column]


def _codes(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def key_of(data: Dataset, *columns: int, rows: Array | slice = slice(None)) -> Key:
    codes = np.zeros(len(data.y[rows]), np.intp)
    for k, column in enumerate(columns):
        own = _codes(cells_of(data, column)[rows])
        codes = _codes(codes * (own.max() + 1) + own) if k else own
    return Key(columns, codes)


def is_one_series(time: Array) -> bool:
    """Whether each row has a time of its own, at regular steps."""
    steps = np.diff(np.sort(time))
    usual = np.median(steps)
    return bool(
        np.mean(steps > 0) >= _APART
        and np.mean(np.abs(steps - usual) <= _ALIKE * usual) >= _REGULAR
    )


def series_key(data: Dataset, time: Array) -> Key | None:
    """Return the fewest columns that tell the rows of each time apart, and last over time."""
    rows = rows_of_some(time)
    periods = _codes(time[rows])
    chosen: tuple[int, ...] = () if data.groups is None else (GROUPS,)
    apart = _fit(key_of(data, *chosen, rows=rows).codes, periods)[0]
    while apart < _APART and len(chosen) < _MOST_COLUMNS:
        tried = []
        for k, feature in enumerate(data.features):
            codes = key_of(data, *chosen, k, rows=rows).codes
            share, occupied = _fit(codes, periods)
            if occupied >= _OCCUPIED and len(rows) >= FEWEST_IN_A_CATEGORY * (codes.max() + 1):
                # Of columns that say the same, a name makes the better finding.
                tried.append((share * occupied, feature.kind == "text", -k, share))
        if not (better := [each for each in tried if each[-1] > apart]):
            break
        *_, k, apart = max(better)
        chosen += (-k,)
    return key_of(data, *chosen) if chosen and apart >= _APART else None


def _fit(codes: Array, periods: Array) -> tuple[float, float]:
    """Return the shares of rows with a cell to themselves, and of cells with a row."""
    span = periods.max() + 1
    cells = np.unique(codes * span + periods)
    bounds = Segments.of(cells // span).bounds
    lifetimes = cells[bounds[1:] - 1] - cells[bounds[:-1]] + 1
    return len(cells) / len(codes), len(cells) / lifetimes.sum()


def rows_of_some(values: Array) -> Array:
    """Return the places of all rows of some of the values."""
    if len(values) <= LOOKED_AT:
        return np.arange(len(values))
    distinct, inverse = np.unique(values, return_inverse=True)
    count = max(len(distinct) * LOOKED_AT // len(values), 2 * FEWEST_IN_A_CATEGORY)
    return np.flatnonzero(shuffled(np.arange(len(distinct)))[inverse] < count)
