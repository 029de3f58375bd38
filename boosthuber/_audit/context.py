"""What a row's category or series, and the other series at its time, say of its label.

On the noise's scale, a label is a level, plus the features' effect, plus its share of the move that
all series make. They are fitted in turn (backfitting), each without the row itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boosthuber._audit import runs
from boosthuber._audit.keys import FEWEST_IN_A_CATEGORY, Key
from boosthuber._audit.medians import error_ratio
from boosthuber._audit.panel import NEAR, PRIOR_ROWS, SLOW, SPIKE, WIDE, Panel, or_typical
from boosthuber._audit.patterns import Events, Pattern
from boosthuber._audit.periods import Periods
from boosthuber._labels.noise import Scale
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD

_ROUNDS = 2  # the first finds the levels and the runs, and the second sharpens the trees
_REACHES = (SLOW, NEAR, 2)
_SHORTER = 0.97  # times the error, for a shorter reach to be worth the faults that it follows
_MUST_MOVE = 0.8  # times the error of constant levels
_REMAINING = 0.6  # of a run's size
_CLIPPED = 3  # standard deviations, beyond which one period says no more of a series' share


class Context(NamedTuple):
    key: Key
    scale: Scale
    patterns: list[Pattern]
    order: Array
    """The rows by series, and then by time."""
    expected: Array
    noise: Array
    """Its standard deviation, on the scale."""
    known: Array
    """A mask of the rows whose series has enough others for a level."""


def fit_context(
    panel: Panel,
    labels: Array,
    usable: Array,
    scale: Scale,
    step: float,
    effects: Callable[[Array, bool], Array],
) -> Context:
    """`effects` predicts values from the features, out of fold or not. `step` is the labels' grid.

    Codes are NaN among the `labels`. Only the `usable` ones say anything of a level.
    """

    def effects_on(values: Array, out_of_fold: bool = False) -> Array:
        return effects(panel.in_table_order(values), out_of_fold)[panel.order]

    labels, usable, series = labels[panel.order], usable[panel.order], panel.series
    periods, rows = panel.periods, len(labels)
    stuck = [] if periods is None else runs.stuck(labels, series)
    if 2 * runs.covered(stuck, rows)[usable].mean() > 1:  # the majority is right
        stuck = []
    scaled = np.where(usable & ~runs.covered(stuck, rows), scale.scaled(labels), np.nan)
    level, common = panel.whole_levels(scaled), np.zeros(rows)
    least = max(step / 2, 1e-6 * np.nanmedian(np.abs(labels - np.nanmedian(labels))), 1e-150)
    least = series.at_rows(series.medians(least / scale.units(scale.unscaled(level)) + common))

    least_run = least if periods is None else np.fmax(least, runs.usual_steps(scaled, series))

    events, peers = None, panel.peers
    if panel.has_peers:  # weekends and seasons move all series too, but the features foretell them
        events = Events.of(panel, scaled - effects_on(scaled - panel.slow_levels(scaled)), least)
    if peers is not None:  # they come first, since they say more than most features do
        common = _common(panel, peers, scaled, least)
        level = panel.whole_levels(scaled - common)
    departed: list[runs.Run] = []
    for last in [False] * (1 if periods is None else _ROUNDS) + [True]:
        sound = np.where(runs.covered(departed, rows), np.nan, scaled)
        effect = effects_on(sound - level - common, out_of_fold=last or periods is None)
        if peers is not None:
            common = _common(panel, peers, sound - effect, least)
        own = scaled - effect - common
        if periods is not None and not last:  # each series takes an event in its own way
            calm = own if events is None else np.where(events.brief[periods.numbers], np.nan, own)
            departed = runs.departures(calm, series, panel.near_noise(own, least_run))
        sound = np.where(runs.covered(departed, rows), np.nan, own)
        level = _steady_levels(panel, sound)

    patterns = []
    if periods is not None:
        left = own - panel.slow_levels(sound)
        departed = [run for run in departed if _remains(run, left)]
        sound = np.where(runs.covered(departed, rows), np.nan, own)
        changes = runs.changes(sound, series, panel.near_noise(sound, least_run))
        events = events or Events.of(panel, scaled - effect, least)
        patterns = events.with_runs([*stuck, *departed, *changes])
    level, noise, known = _local(panel, sound, common, least)
    by_row = map(panel.in_table_order, (scale.unscaled(level + effect + common), noise, known))
    return Context(panel.key, scale, patterns, panel.order, *by_row)


def _steady_levels(panel: Panel, values: Array) -> Array:
    """Levels that move would take up what slow features explain, so they move only if they must."""
    whole, slow = panel.whole_levels(values), panel.slow_levels(values)
    return slow if error_ratio(values - slow, values - whole) < _MUST_MOVE else whole


def _remains(run: runs.Run, residuals: Array) -> bool:
    """Whether it still lies off for the last trees, and for the level on both its sides."""
    typical = run.size / 2 if run.kind == "drift" else run.size
    return bool(np.nanmedian(residuals[run.rows]) / typical > _REMAINING)


def _common(panel: Panel, periods: Periods, values: Array, least: Array) -> Array:
    """Return each row's part in the move of the other series, as its series tends to take it."""
    series = panel.series
    common, level = np.zeros(len(values)), panel.whole_levels(values)
    for _ in range(_ROUNDS):  # Tukey's median polish
        moves = values - level
        centres = periods.centres(moves)[periods.numbers]
        common = periods.common(moves, centres, panel.noise(moves - centres, least))
        level = panel.levels(values - common, SLOW)
    quick, own = (each - panel.levels(each, SLOW) for each in (common, values))
    noise = panel.noise(own - quick, least)
    off = (own - quick).clip(-_CLIPPED * noise, _CLIPPED * noise)
    weights = ~np.isnan(own) / np.maximum(noise, np.abs(quick) / _CLIPPED) ** 2
    excess = series.sums(weights * off * quick) / (series.sums(weights * quick**2) + PRIOR_ROWS)
    return common + series.at_rows(excess) * quick


def _local(panel: Panel, values: Array, common: Array, least: Array) -> tuple[Array, ...]:
    """Return each row's level, from the nearest rows that predict best, its noise, and `known`."""
    series, fewest = panel.series, FEWEST_IN_A_CATEGORY - 1
    best = series.middles(values, WIDE, WIDE, fewest)
    if panel.time is not None:
        off = values - series.smoothed(values, NEAR)
        noise = panel.near_noise(values, least)
        despiked = np.where(np.abs(off) > SPIKE * noise, np.nan, values)
        for reach in _REACHES:
            middles = series.middles(despiked, reach, reach, fewest)
            errors = (np.nan_to_num(values - each.mean(axis=0), nan=0) for each in (middles, best))
            if error_ratio(*errors) < _SHORTER:
                best = middles
        # A change of level lies between two rows, whose neighbours then disagree.
        sides = series.middles(values, NEAR, NEAR, fewest)
    else:
        sides = best
    level, known = or_typical(best.mean(axis=0), values), ~np.isnan(best[0])
    residuals = values - level
    telling = known & ~np.isnan(values)
    noise = panel.noise(np.where(telling | ~telling.any(), residuals, np.nan), least)
    doubts = [(best[1] - best[0]) / 2, (sides[1] - sides[0]) / 2]
    doubts.append(~known * np.nanstd(series.medians(values)))
    if panel.periods is not None:
        doubts.append(series.others(np.abs(residuals), SLOW, PRIOR_ROWS) / NORMAL_MAD)
        # Series take a common move unequally. Without one, a period that scatters is mixed up.
        moved = np.inf if panel.peers is None else np.abs(common - panel.levels(common, SLOW))
        doubts.append(np.minimum(noise * panel.periods.spreads(residuals / noise), moved))
    for doubt in doubts:
        noise = np.fmax(noise, doubt)
    return level, noise, known
