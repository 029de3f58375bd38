"""A table's rows by series or category, with the level and the noise of each."""

from functools import cached_property

import numpy as np

from boosthuber._audit.keys import FEWEST_IN_A_CATEGORY, Key
from boosthuber._audit.medians import Segments
from boosthuber._audit.periods import FEWEST_SERIES, Periods
from boosthuber._utilities.arrays import Array, shuffled
from boosthuber._utilities.quantiles import NORMAL_MAD

# Rows on either side, for a running median:
WIDE = 100  # is as good as that of more
SLOW = 25  # does not follow an event
NEAR = 7  # does not follow a spike
NEAREST = 2
SPIKE = 5  # standard deviations
_REGULAR = 0.9  # share of the series' times that have the usual number of rows
PRIOR_ROWS = 20  # for what a series shows itself to count as much as what the table does


class Panel:
    """The rows in the order of their series, and then of time."""

    def __init__(self, key: Key, time: Array | None, aligned: bool, seed: int) -> None:
        # Shuffled, since neighbours in a sorted file would give each other's labels away.
        mixed = shuffled(np.arange(len(key.codes)), seed)
        self.order = mixed[key.codes[mixed].argsort(kind="stable")]
        self.key, self.series, self.time = key, Segments.of(key.codes[self.order]), time
        self.periods = None
        if time is not None:
            self.order = self.order[np.lexsort((time[self.order], key.codes[self.order]))]
            self.time, count = time[self.order], len(self.series.sizes)
            self.periods = Periods.of(self.time, 0 if aligned or count == 1 else count)
        self.has_peers = self.periods is not None and len(self.series.sizes) > 1
        self.peers = None
        """The periods, if most have enough series to show a common move."""
        if self.has_peers and (periods := self.periods) is not None:
            enough = np.median(periods.segments.sizes[periods.numbers]) >= FEWEST_SERIES
            self.peers = periods if enough else None

    @cached_property
    def has_readings(self) -> bool:
        """Whether each series has as many rows at one time as at another. Sales have not."""
        if self.time is None:
            return False
        cells = np.union1d(Segments.of(self.time).bounds, self.series.bounds)
        return bool(np.bincount(np.diff(cells)).max() >= _REGULAR * (len(cells) - 1))

    def in_table_order(self, values: Array) -> Array:
        placed = np.empty_like(values)
        placed[self.order] = values
        return placed

    def whole_levels(self, values: Array) -> Array:
        """Return the level of each row's series, whatever the time."""
        series = self.series
        levels, is_short = (
            series.at_rows(series.medians(values)),
            series.at_rows(series.sizes <= WIDE),
        )
        # In a longer one, a row has too little hold on the median to be worth leaving out.
        others = series.others(np.where(is_short, values, np.nan), WIDE, FEWEST_IN_A_CATEGORY - 1)
        return or_typical(np.where(is_short, others, levels), values)

    def levels(self, values: Array, reach: int) -> Array:
        return or_typical(self.series.others(values, reach, FEWEST_IN_A_CATEGORY - 1), values)

    def slow_levels(self, values: Array) -> Array:
        return self.levels(values, WIDE if self.time is None else SLOW)

    def noise(self, residuals: Array, least: Array) -> Array:
        """Return the standard deviation in each row's series."""
        sizes, series = np.abs(residuals), self.series
        usual = np.nanmedian(sizes) / NORMAL_MAD or np.nanmean(sizes)
        # Where most labels repeat the last, the others' steps are the noise.
        means = series.sums(np.minimum(sizes, SPIKE * usual)) / series.sizes
        own = np.fmax(series.deviations(residuals), means)
        rows = series.sums(~np.isnan(residuals))
        pooled = (rows * own + PRIOR_ROWS * usual) / (rows + PRIOR_ROWS)
        # A noisy series is believed sooner than a quiet one, since that calls no label wrong.
        pooled = np.maximum(pooled, own * (rows > PRIOR_ROWS))
        return np.maximum(series.at_rows(pooled), least)

    def near_noise(self, values: Array, least: Array) -> Array:
        """Return that around the nearest rows, which a run in a short series does not inflate."""
        return self.noise(values - self.levels(values, NEAREST), least)


def or_typical(levels: Array, values: Array) -> Array:
    unknown = np.isnan(levels)
    return np.where(unknown, np.nanmedian(values), levels) if unknown.any() else levels
