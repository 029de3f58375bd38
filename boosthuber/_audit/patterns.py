"""Telling events, in which most series move together, from the runs of single series."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boosthuber._audit import runs
from boosthuber._audit.medians import Segments
from boosthuber._audit.panel import NEAR, SLOW, Panel
from boosthuber._audit.periods import FEWEST_SERIES, Periods
from boosthuber._utilities.arrays import Array

_MOVED = 3  # standard deviations of a series' own moves
_FEWEST_MOVING = {True: 2, False: 5}  # series, or rows of no series, that make an event


class Pattern(NamedTuple):
    kind: str
    """That of a `Run`, or "event"."""
    rows: Array
    """Places in the table, in the order of time."""
    size: float
    """On the noise's scale."""
    of_all: bool = False
    has_edges: bool = True
    """Whether trees on the time would learn it in part, and so misjudge the rows beside it."""


class Events(NamedTuple):
    panel: Panel
    periods: Periods
    brief: Array
    """A mask of the periods in which most series lie far from their own running median."""
    sizes: Array
    """Each period's median move."""
    shared: list[runs.Run]
    """The runs and the changes of the median over all series, by period."""

    @classmethod
    def of(cls, panel: Panel, values: Array, least: Array) -> "Events":
        periods, present = panel.periods, ~np.isnan(values)
        assert periods is not None
        moves = values - panel.series.smoothed(values, SLOW)
        z, fewest = moves / panel.noise(moves, least), _FEWEST_MOVING[panel.has_peers]
        brief = periods.mostly(z > _MOVED, present, fewest)
        brief |= periods.mostly(z < -_MOVED, present, fewest)
        shared = []
        if panel.has_peers:
            medians = periods.medians(values - panel.whole_levels(values))
            medians[periods.sums(present) < FEWEST_SERIES] = np.nan
            whole = Segments(np.array([0, len(medians)]))
            noise = np.fmax(whole.deviations(medians - whole.others(medians, NEAR)), least.min())
            shared = runs.departures(medians, whole, whole.at_rows(noise))
            medians[brief | runs.covered(shared, len(medians))] = np.nan
            shared += runs.changes(medians, whole, whole.at_rows(noise))
        return cls(panel, periods, brief, np.nan_to_num(periods.medians(moves)), shared)

    def left_out(self, values: Array) -> Array:
        """Return NaN for the rows of brief events, which each series takes in its own way."""
        return np.where(self.brief[self.periods.numbers], np.nan, values)

    def with_runs(self, found: list[runs.Run]) -> list[Pattern]:
        """Return the events, and those of the series' runs that are no part of one."""
        panel, periods, sizes = self.panel, self.periods, self.sizes.copy()
        departed = [run for run in found if run.kind in ("offset", "drift")]
        heights, together = np.zeros(len(periods.numbers)), np.zeros(len(sizes), bool)
        for run in departed:
            heights[run.rows] = run.size
        if panel.has_peers:
            for marked in (heights > 0, heights < 0):
                together |= periods.mostly(marked, marked | True, _FEWEST_MOVING[True])
        else:  # many rows of a few times, such as all flights on a stormy day
            for run in departed:
                numbers = periods.numbers[run.rows]
                together[numbers] |= np.ptp(numbers) + 1 < runs.SHORTEST
            together &= periods.mostly(heights != 0, np.ones(len(heights)), 1)
        sizes[together] = periods.medians(np.where(heights, heights, np.nan))[together]

        long = [run for run in self.shared if run.kind != "change"]
        lasting = runs.covered(long, len(sizes))
        brief = (self.brief | together) & ~lasting
        patterns = [self._of_all(run) for run in (*self.shared, *_stretches(brief, sizes))]
        during = ((brief if panel.has_peers else together) | lasting)[periods.numbers]
        for kind, rows, size in found:
            lasts = kind == "change" or np.ptp(periods.numbers[rows]) + 1 >= runs.SHORTEST
            if lasts and (kind == "stuck" or during[rows].mean() <= 0.5):
                patterns.append(Pattern(kind, panel.order[rows], size))
        return patterns

    def _of_all(self, run: runs.Run) -> Pattern:
        first, end = self.periods.segments.bounds[[run.rows.start, run.rows.stop]]
        rows = self.panel.order[self.periods.order[first:end]]
        is_change = run.kind == "change"
        lasts = is_change or run.rows.stop - run.rows.start >= runs.SHORTEST
        has_edges = lasts and (self.panel.has_readings or not self.panel.has_peers)
        return Pattern("change" if is_change else "event", rows, run.size, True, has_edges)


def _stretches(marked: Array, sizes: Array) -> Iterator[runs.Run]:
    """Yield each stretch of marked periods, with its largest size."""
    for first, end in np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2):
        own = sizes[first:end]
        yield runs.Run("offset", slice(first, end), float(own[np.abs(own).argmax()]))
