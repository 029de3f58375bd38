"""The one detector of runs: a series that departs for a while, sticks, or changes level for good.

Real series wander and peak too. A fault lies evenly off, or drifts off, and ends at once.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from boosthuber._audit.medians import Segments
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD

SHORTEST = 4  # rows; fewer are judged one by one
_LONGER = 1.4  # each length that is tried, over the one before
_STANDS_OUT = 5  # standard deviations of the same contrast, elsewhere in the table
# A run's contrast and the jumps at its ends, in standard deviations and added in squares, must be
# so many times the table's 99% jump. That is 1.5 in normal noise, and up to 3.5 in real series.
_EVIDENCE, _USUAL_TAILS = 5, (1.5, 2.4)
_LEAST_EDGE = 4  # standard deviations of a series' jumps
_ALIKE = 0.7  # of a run's size, from which another jump is like its own
_FAULTY_EDGES = 10  # such jumps, which a handful of faults would make
_STILL = 0.8  # share of the rows that equal the last; a running median alone gives about 0.4
_LEAST_JUMP = 0.2  # of a series' noise, for those that mostly repeat their last value
_FEWEST_WINDOWS = 10  # lengths in a series, for it to show its own wander
_LEAST_SIZE = 2.5  # standard deviations of one row; nearer labels are as good as their neighbours
_ABRUPT = 0.6  # of a run's height, which it must lose at its end, and an offset gain at its start
_EDGE = 10  # an edge is measured over a run's length divided by this
_RETURNED = 0.5  # of its height, by which the levels before and after it may differ
_EVEN = 0.4  # of its height: how far its labels may typically lie from its shape
_SLOPE_COST = 4  # variances, for the one more parameter of a sloping offset
_REFITS = 4
_BATCH = 600_000  # rows, whose temporary arrays take some 100 MB
_STUCK_CHANCE = 1e-4  # that any series of the table repeats a value so often by itself
_MOST_STAYS = 40  # repeats that one stretch counts for, or two faults would excuse each other
_COMMON = 0.03  # share of the rows
_PRIOR_STRETCHES = 10  # of which one goes on
_STEP_REACH = 30  # rows on either side of a change of level


class Run(NamedTuple):
    kind: Literal["offset", "drift", "stuck", "change"]
    rows: slice
    """A change has its first row."""
    size: float = 0.0
    """A drift's is that at its end."""


def covered(runs: list[Run], rows: int) -> Array:
    mask = np.zeros(rows, bool)
    for run in runs:
        mask[run.rows] = True
    return mask


def without(runs: list[Run], values: Array) -> Array:
    return np.where(covered(runs, len(values)), np.nan, values) if runs else values


class _Series(NamedTuple):
    """The values that are not NaN, in standard deviations of their series' noise."""

    places: Array
    segments: Segments
    z: Array
    smooth: Array
    noise: Array
    jumps: Array
    """From the two rows before each row to the two that begin there; 0 at a series' ends."""
    usual_jump: Array
    evidence: float
    """What a run needs."""

    @classmethod
    def of(cls, values: Array, segments: Segments, noise: Array) -> "_Series":
        places = np.flatnonzero(~np.isnan(values))
        present = Segments(np.unique(places.searchsorted(segments.bounds)))
        z = values[places] / noise[places]
        smooth, jumps = present.smoothed(z, SHORTEST // 2), np.zeros(len(z))
        jumps[2:-1] = (smooth[2:-1] + smooth[3:] - smooth[1:-2] - smooth[:-3]) / 2
        near_an_end = np.add.outer(present.bounds, np.arange(1 - SHORTEST, SHORTEST))
        jumps[near_an_end.clip(0, len(z) - 1)] = 0
        usual = present.deviations(z - np.roll(z, 2)) * 0.5**0.5
        usual = present.at_rows(np.maximum(usual, max(np.median(usual), _LEAST_JUMP)))
        # In a small table, the rows around the faults' own edges would be that tail.
        share = np.clip(1 - (SHORTEST - 1) * _FAULTY_EDGES / len(z), 0.5, 0.99)
        tail = float(np.quantile(np.abs(jumps) / usual, share).clip(*_USUAL_TAILS))
        return cls(places, present, z, smooth, noise[places], jumps, usual, _EVIDENCE * tail)

    def edges(self) -> Array:
        """Return the rows at which a series jumps far."""
        sizes = np.abs(self.jumps)
        peaks = (sizes >= np.roll(sizes, 1)) & (sizes > np.roll(sizes, -1))
        return np.flatnonzero(peaks & (sizes > _LEAST_EDGE * self.usual_jump))

    def level(self, first: int, end: int, row: int, taken: Array | None = None) -> float:
        """Return the median of those of these rows that are in the series of `row`, and free."""
        low, high = self.limits(row)
        rows = slice(max(first, low), min(end, high))
        free = self.smooth[rows] if taken is None else self.smooth[rows][~taken[rows]]
        return float(np.median(free)) if len(free) else np.nan

    def limits(self, row: int) -> Array:
        k = self.segments.bounds.searchsorted(row, "right")
        return self.segments.bounds[k - 1 : k + 1]


def usual_steps(values: Array, segments: Segments) -> Array:
    """Return for each row its series' usual step, if that mostly stands still, as a price does."""
    steps = np.abs(np.diff(segments.smoothed(values, SHORTEST // 2), prepend=np.nan))
    steps[segments.bounds[:-1]] = np.nan
    moves = segments.sums(steps > 0)
    is_still = (moves > _FAULTY_EDGES / 2) & (segments.sums(steps == 0) > _STILL * segments.sizes)
    return segments.at_rows(segments.medians(np.where(steps > 0, steps, np.nan)) * is_still)


def departures(values: Array, segments: Segments, noise: Array) -> list[Run]:
    """Return the offsets and drifts. `noise` is that of each row's series."""
    return _in_batches(_departures, values, segments, noise)


def _in_batches(
    find: Callable[[_Series], list[Run]], values: Array, segments: Segments, noise: Array
) -> list[Run]:
    found = []
    for batch, own in segments.batches(_BATCH):
        if not np.isnan(values[batch]).all():
            series = _Series.of(values[batch], own, noise[batch])
            for kind, rows, size in find(series):
                first, last = (batch.start + series.places[[rows.start, rows.stop - 1]]).tolist()
                found.append(Run(kind, slice(first, last + 1), size * series.noise[rows.start]))
    return found


def _departures(series: _Series) -> list[Run]:
    runs = []
    taken, tried = np.zeros((2, len(series.z)), bool)
    edges = series.edges()
    sizes = np.abs(series.jumps[edges])
    ascending = np.sort(sizes)

    def is_habit(run: Run) -> bool:
        """Whether such jumps are so common that two would lie this close, as promotions' do."""
        (low, high), least = series.limits(run.rows.start), _ALIKE * abs(run.size)
        own = np.count_nonzero(sizes[slice(*edges.searchsorted([low, high]))] > least)
        anywhere = len(sizes) - ascending.searchsorted(least)
        rate = max((own - _FAULTY_EDGES) / (high - low), (anywhere - _FAULTY_EDGES) / len(taken), 0)
        return bool(rate**2 * (high - low) * (run.rows.stop - run.rows.start) > 1)

    def is_minority(run: Run) -> bool:
        return bool(2 * (run.rows.stop - run.rows.start) < np.ptp(series.limits(run.rows.start)))

    def keep(run: Run | None) -> None:
        if run and not taken[run.rows].any() and is_minority(run) and not is_habit(run):
            taken[run.rows] = True
            runs.append(run)

    for _, first, length, spread in sorted(_windows(series), reverse=True):
        rows = slice(first, first + length)
        if not taken[rows].any() and tried[rows].mean() <= 0.5:
            tried[rows] = True
            keep(_fitted(series, taken, first, first + length, spread))
    for run in sorted(
        _between_jumps(series, edges), key=lambda run: run.rows.stop - run.rows.start
    ):
        if not taken[run.rows.start - 2 : run.rows.stop + 2].any():  # or it is the gap between two
            keep(run)
    return runs


def _between_jumps(series: _Series, edges: Array) -> Iterator[Run]:
    """Yield the offsets that a series' wander hides, but whose ends stand out from its steps."""
    for first, end in pairwise(edges.tolist()):
        (opening, closing), length = series.jumps[[first, end]], end - first
        if opening * closing > 0 or end >= series.limits(first)[1] or length < SHORTEST:
            continue
        side, reach = np.sign(opening), max(length // _EDGE, SHORTEST - 1)
        before, after = (
            series.level(first - reach, first, first),
            series.level(end, end + reach, first),
        )
        off = side * (series.z[first:end] - np.linspace(before, after, length))
        height, sizes = np.median(off), np.abs([opening, closing])
        if (
            np.hypot(*sizes) >= series.evidence * series.usual_jump[first]
            and np.abs(sizes - height).max() <= _EVEN * height
            and np.median(np.abs(off - height)) <= _EVEN / 2 * height
        ):
            yield Run("offset", slice(first, end), float(side * height))


def _windows(series: _Series) -> Iterator[tuple[float, int, int, float]]:
    """Yield each window that lies above both its flanks, or below: score, start, length, spread."""
    segments, length, usual = series.segments, SHORTEST, np.inf
    centred = series.smooth - segments.at_rows(segments.medians(series.smooth))
    sums = np.r_[0, centred.clip(-1e6, 1e6).cumsum()]
    while length + 2 * SHORTEST <= segments.sizes.max():
        starts = np.arange(0, len(centred), max(length // 8, 1))
        own = segments.bounds.searchsorted(starts, "right") - 1
        low, high = segments.bounds[own], segments.bounds[own + 1]
        fits = (starts - low >= SHORTEST) & (high - starts - length >= SHORTEST)
        starts, own, flank = starts[fits], own[fits], _flank(length)
        left = np.maximum(starts - flank, low[fits])
        right = np.minimum(starts + length + flank, high[fits])
        before, inside, after = (
            (sums[end] - sums[first]) / (end - first)
            for first, end in ((left, starts), (starts, starts + length), (starts + length, right))
        )
        if len(starts):
            up, down, by_series = inside - before, inside - after, Segments.of(own)
            # No faster than a random walk's, or a long run would be its own excuse.
            usual = min(float(np.median(np.abs(up))) / NORMAL_MAD, usual * _LONGER**0.5)
            usual = max(usual, length**-0.5)
            shown = segments.sizes[own] >= _FEWEST_WINDOWS * length
            spread = np.maximum(by_series.at_rows(by_series.deviations(up)) * shown, usual)
            contrast = np.minimum(np.abs(up), np.abs(down)) * (up * down > 0)
            scores = contrast / spread * (contrast > _LEAST_SIZE / 2)
            peaks = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
            for k in np.flatnonzero(peaks & (scores > _STANDS_OUT / 2)).tolist():
                yield float(contrast[k] * length**0.5), int(starts[k]), length, float(spread[k])
        length = int(length * _LONGER + 0.5)


def _flank(length: int) -> int:
    return max(length // 2, 2 * SHORTEST)


def _fitted(series: _Series, taken: Array, first: int, end: int, spread: float) -> Run | None:
    """Fit the ends and the shape of the run that a window has met, and test it."""
    (low, high), z, smooth = series.limits(first), series.z, series.smooth

    level = partial(series.level, row=first, taken=taken)
    cost, shape = _SLOPE_COST * spread**2 * (end - first) / 2, np.empty(0)
    for _ in range(_REFITS):
        flank, length = _flank(end - first), end - first
        before, after = level(first - flank, first), level(end, end + flank)
        if np.isnan(before + after):
            return None
        near = np.arange(max(first - length, low + 1), min(end + length, high - 1))
        base = np.interp(near, [first, end], [before, after])
        off = (smooth[near] - base) * ~taken[near]
        side = np.sign(off[first - near[0] : end - near[0]].sum())
        start, stop, shape = _best_shape(side * off, first - near[0], end - near[0], cost)
        base, moved = base[start:stop], (near[0] + start, near[0] + stop) != (first, end)
        first, end = int(near[0] + start), int(near[0] + stop)
        if not moved:
            break
    if min(end - first, first - low, high - end) < SHORTEST:
        return None
    height, edge = shape.max(), max((end - first) // _EDGE, SHORTEST - 1)
    rise, fall = (
        side * way * (level(row, row + edge) - level(row - edge, row))
        for row, way in ((first, 1), (end, -1))
    )
    ends = np.hypot(max(rise, 0), fall) / series.usual_jump[first]
    drifts = shape[0] < shape[-1] / 2
    is_fault = (
        height >= max(_LEAST_SIZE, _STANDS_OUT / 2 * spread)
        and np.hypot(shape.mean() / spread, ends) >= series.evidence
        and fall >= _ABRUPT * height
        and (drifts or rise >= _ABRUPT * shape[0])
        and abs(after - before) <= _RETURNED * height
        and np.median(np.abs(side * (z[first:end] - base) - shape)) <= _EVEN * height
    )
    if not is_fault:
        return None
    size = side * (shape[-1] if drifts else shape.mean())
    return Run("drift" if drifts else "offset", slice(first, end), float(size))


def _best_shape(off: Array, first: int, end: int, cost: float) -> tuple[int, int, Array]:
    """Return the ends and the least-squares values of a step, a ramp from 0, or a sloping step."""
    places = np.arange(len(off) + 1)
    sums, moments = np.r_[0, off.cumsum()], np.r_[0, (places[:-1] * off).cumsum()]

    def lines(first: Array, end: Array) -> tuple[Array, Array, Array]:
        """Each shape's explained squares, its first value and its slope."""
        n, total = 1.0 * (end - first), sums[end] - sums[first]
        moment = moments[end] - moments[first] - first * total
        squares = (n**2 - 1) * n / 12
        slope = (moment - (n - 1) / 2 * total) / squares.clip(min=1e-9)
        rate = (moment + total).clip(0) / (n * (n + 1) * (2 * n + 1) / 6)
        step, start = total.clip(0) ** 2 / n, total / n - slope * (n - 1) / 2
        sloping = (step + slope**2 * squares - cost) * (start > 0) * (start + slope * n > 0)
        gains = np.array([step, rate * (moment + total), sloping])
        return gains, np.array([total / n, rate, start]), np.array([0 * n, rate, slope])

    for _ in range(2):
        end = first + 1 + int(lines(places[first], places[first + 1 :])[0].max(axis=0).argmax())
        first = int(lines(places[:end], places[end])[0].max(axis=0).argmax())
    gains, starts, slopes = lines(places[first], places[end])
    return first, end, starts[gains.argmax()] + slopes[gains.argmax()] * places[: end - first]


def stuck(labels: Array, segments: Segments) -> list[Run]:
    """Return the stretches of one value that are far longer than the table's others."""
    starts = np.union1d(Segments.of(labels).bounds, segments.bounds)
    first, lengths = starts[:-1], np.diff(starts)
    own = segments.bounds.searchsorted(first, "right") - 1
    by_series, values = Segments.of(own), np.unique(labels[first], return_inverse=True)[1]

    def staying(groups: Array) -> Array:
        """The chance of one more repeat, in the other stretches of each one's group."""
        stays = np.minimum(lengths - 1, _MOST_STAYS)
        others, ends = np.bincount(groups, stays)[groups] - stays, np.bincount(groups)[groups] - 1
        return (others + 1) / (others + ends + _PRIOR_STRETCHES)

    chance = np.max([staying(own), staying(values), staying(0 * own)], axis=0)
    long = lengths > SHORTEST
    long &= (lengths - 1) * np.log(chance) < np.log(_STUCK_CHANCE / len(labels))
    # A value that is common elsewhere too, as no rain is, comes in spells of any length.
    others = np.bincount(values, lengths)[values] - lengths
    long &= (others < _COMMON * len(labels)) | (np.bincount(values)[values] <= _FAULTY_EDGES)
    # Zeros before a launch or after a closure are a change of level.
    at_an_end = np.isin(np.arange(len(first)), np.r_[by_series.bounds, by_series.bounds - 1])
    long &= ~(at_an_end & (labels[first] == 0)) & (by_series.sizes[own] > SHORTEST)
    return [Run("stuck", slice(*starts[k : k + 2].tolist())) for k in np.flatnonzero(long)]


def changes(values: Array, segments: Segments, noise: Array) -> list[Run]:
    """Return each series' clearest change of level, if it comes at once and lasts."""
    return _in_batches(_changes, values, segments, noise)


def _changes(series: _Series) -> list[Run]:
    z, segments, found = series.smooth, series.segments, []
    reach = int(np.clip(np.median(segments.sizes) // 6, SHORTEST, _STEP_REACH))
    before, after = (
        segments.middles(z, *sides, reach).mean(axis=0) for sides in ((reach, 0), (0, reach))
    )
    if np.isnan(steps := after - before).all():
        return []
    usual = np.fmax(segments.deviations(steps), np.nanmedian(np.abs(steps)) / NORMAL_MAD)
    jumps = series.jumps * np.sign(steps)
    least = np.maximum(_STANDS_OUT * segments.at_rows(usual), _LEAST_SIZE)
    rows = np.flatnonzero((np.abs(steps) > least) & (jumps > _ABRUPT * np.abs(steps)))
    rows = rows[np.argsort(-jumps[rows], kind="stable")]
    for row in rows[np.unique(segments.bounds.searchsorted(rows, "right"), True)[1]].tolist():
        low, high = series.limits(row)
        if (np.median(z[row:high]) - np.median(z[low:row])) / steps[row] > _RETURNED:
            found.append(Run("change", slice(row, row + 1), steps[row]))
    return found
