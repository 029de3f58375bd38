"""What the series of a table have in common at each time."""

from typing import NamedTuple

import numpy as np

from boosthuber._audit.medians import Segments
from boosthuber._utilities.arrays import Array

FEWEST_SERIES = 3  # with two that disagree, either may be the one that has moved
_LARGEST_BUCKET = 50  # rows that stand for one period, where each has a time of its own
_AROUND = 2  # periods on either side
_TRIMMED = 3  # standard deviations from a period's median, beyond which a series is on its own
_FEWEST_FOR_A_SPREAD = 5  # rows of a period


class Periods(NamedTuple):
    numbers: Array
    """Each row's period, counted from 0 in the order of time."""
    order: Array
    segments: Segments
    """Of the rows in that order."""

    @classmethod
    def of(cls, time: Array, unaligned_series: int) -> "Periods":
        """Series that are not read at the same times share periods of about a row each."""
        numbers = np.unique(time, return_inverse=True)[1]
        if unaligned_series and len(time) < FEWEST_SERIES * (numbers.max() + 1):
            earlier = np.bincount(numbers).cumsum()[numbers] - 1
            buckets = earlier // min(unaligned_series, _LARGEST_BUCKET)
            numbers = np.unique(buckets, return_inverse=True)[1]
        order = numbers.argsort(kind="stable")
        return cls(numbers, order, Segments.of(numbers[order]))

    def sums(self, values: Array) -> Array:
        return np.bincount(self.numbers, np.nan_to_num(values))

    def medians(self, values: Array) -> Array:
        return self.segments.medians(values[self.order])

    def centres(self, moves: Array) -> Array:
        """Return each period's median. With under three rows, the periods around it help."""
        medians, counts = self.medians(moves), self.sums(~np.isnan(moves))
        whole = Segments(np.array([0, len(medians)]))
        around = np.nan_to_num(whole.others(medians, _AROUND))
        reach = np.fmax.reduceat(moves[self.order], self.segments.bounds[:-1]) - medians
        alone = _TRIMMED * np.nan_to_num(whole.deviations(medians - around))
        helped = np.where(
            counts == 1,
            medians.clip(around - alone, around + alone),
            around.clip(medians - reach, medians + reach),
        )
        return np.where(counts >= FEWEST_SERIES, medians, np.where(counts, helped, around))

    def common(self, moves: Array, centres: Array, noise: Array) -> Array:
        """Return for each row a trimmed mean of the other rows' moves in its period."""
        off = moves - centres
        weights = (np.abs(off) < _TRIMMED * noise) * (noise.min() / noise) ** 2
        total, weight = (
            self.sums(x)[self.numbers] - np.nan_to_num(x) for x in (weights * off, weights)
        )
        return centres + np.divide(total, weight, out=np.zeros(len(off)), where=weight > 1e-12)

    def spreads(self, z: Array) -> Array:
        """Return for each row the standard deviation of its period's `z`, or 0 if they are few."""
        enough = self.sums(~np.isnan(z)) >= _FEWEST_FOR_A_SPREAD
        return np.where(enough, self.segments.deviations(z[self.order]), 0)[self.numbers]

    def mostly(self, marked: Array, present: Array, fewest: int) -> Array:
        """Return a mask of the periods in which most rows, and that many, are marked."""
        counts = self.sums(marked)
        return (2 * counts > self.sums(present)) & (counts >= fewest)
