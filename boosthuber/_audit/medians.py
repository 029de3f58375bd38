"""Medians among the rows of one series, category or period. NaN is skipped throughout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled
from boosthuber._utilities.quantiles import NORMAL_MAD


class Segments(NamedTuple):
    """Rows that lie one segment after another."""

    bounds: Array

    @classmethod
    def of(cls, ascending: Array) -> "Segments":
        return cls(np.r_[0, np.flatnonzero(ascending[1:] != ascending[:-1]) + 1, len(ascending)])

    @property
    def sizes(self) -> Array:
        return np.diff(self.bounds)

    def batches(self, size: int) -> Iterator[tuple[slice, "Segments"]]:
        """Yield about that many rows at a time. Only a segment of more is cut."""
        bounds, first = self.bounds, 0
        while first < bounds[-1]:
            end = int(bounds[bounds.searchsorted(first + size, "right") - 1])
            end = end if end > first else first + size
            yield slice(first, end), Segments(np.unique(bounds.clip(first, end)) - first)
            first = end

    def at_rows(self, by_segment: Array) -> Array:
        return np.repeat(by_segment, self.sizes)

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(np.nan_to_num(values), self.bounds[:-1], dtype=np.float64)

    def medians(self, values: Array) -> Array:
        return _medians(values.astype(np.float64, copy=False), self.bounds)

    def deviations(self, values: Array) -> Array:
        """Return each segment's robust standard deviation around 0."""
        return self.medians(np.abs(values)) / NORMAL_MAD

    def middles(self, values: Array, before: int, after: int, fewest: int = 1) -> Array:
        """Return the lower and upper median of each row's neighbours, without the row itself."""
        return _middles(values.astype(np.float64, copy=False), self.bounds, before, after, fewest)

    def others(self, values: Array, reach: int, fewest: int = 1) -> Array:
        """Return the median of that many neighbours on either side of each row."""
        return self.middles(values, reach, reach, fewest).mean(axis=0)

    def smoothed(self, values: Array, reach: int) -> Array:
        """Return the running median, which removes spikes and keeps steps."""
        lower, upper = self.middles(values, reach, reach)
        return np.where(np.isnan(lower), values, values.clip(lower, upper))


def error_ratio(residuals: Array, others: Array) -> float:
    """Compare geometric means, on which wrong labels have little hold."""
    if np.isnan(residuals + others).all():
        return 1.0
    least = np.nanmedian(np.abs(others)) / 2 or np.nanmean(np.abs(others)) or 1.0
    return float(np.exp(np.nanmean(np.log((np.abs(residuals) + least) / (np.abs(others) + least)))))


@compiled
def _medians(values: Array, bounds: Array) -> Array:
    medians = np.empty(len(bounds) - 1)
    for k in range(len(medians)):
        own = values[bounds[k] : bounds[k + 1]]
        own = own[~np.isnan(own)]
        medians[k] = np.median(own) if len(own) else np.nan
    return medians


@compiled
def _middles(values: Array, bounds: Array, before: int, after: int, fewest: int) -> Array:
    middles = np.full((2, len(values)), np.nan)
    window = np.empty(before + after + 2)  # ascending
    for k in range(len(bounds) - 1):
        own = values[bounds[k] : bounds[k + 1]]
        present, passed, first, end = own[~np.isnan(own)], 0, 0, 0
        for i in range(len(own)):
            counts = 0 if np.isnan(own[i]) else 1
            while first < passed - before:
                leaving = np.searchsorted(window[: end - first], present[first])
                for j in range(leaving, end - first - 1):
                    window[j] = window[j + 1]
                first += 1
            while end < min(passed + counts + after, len(present)):
                j = end - first
                while j and window[j - 1] > present[end]:
                    window[j] = window[j - 1]
                    j -= 1
                window[j] = present[end]
                end += 1
            others = end - first - counts
            if others >= fewest:
                for side in range(2):
                    j = (others - 1 + side) // 2
                    middles[side, bounds[k] + i] = window[j + (window[j] >= own[i])]
            passed += counts
    return middles
