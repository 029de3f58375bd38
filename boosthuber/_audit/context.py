"""What a row's category or series, and the other series at its time, say of its label.

On the noise's scale, a label is a level, plus the features' effect, plus its share of the move that
all series make. They are fitted in turn (backfitting), each without the row itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boosthuber._audit import runs
from boosthuber._audit.keys import FEWEST_IN_A_CATEGORY, LOOKED_AT, Key
from boosthuber._audit.medians import error_ratio
from boosthuber._audit.panel import NEAR, NEAREST, PRIOR_ROWS, SLOW, SPIKE, WIDE, Panel, or_typical
from boosthuber._audit.patterns import Events, Pattern
from boosthuber._audit.periods import Periods
from boosthuber._labels.noise import Scale
from boosthuber._utilities.arrays import Array, shuffled
from boosthuber._utilities.quantiles import NORMAL_MAD

_POLISHES = 2  # rounds of levels and common moves
_REACHES = (SLOW, NEAR, NEAREST)
_SHORTER = 0.97  # times the error, for a shorter reach to be worth the faults that it follows
_MUST_MOVE = 0.8  # times the error of constant levels
_AS_SMOOTH = 1.5  # times the residuals' roughness, up to which labels would show a jump too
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

    @property
    def faulty_runs(self) -> list[Pattern]:
        """The longest first."""
        faulty = (each for each in self.patterns if each.kind in ("offset", "drift", "stuck"))
        return sorted(faulty, key=lambda each: -len(each.rows))


class _Parts(NamedTuple):
    """Those of the labels on the scale, in the panel's order."""

    effect: Array
    common: Array
    own: Array
    """The level and the noise."""
    departed: list[runs.Run]


def fit_context(
    panel: Panel,
    labels: Array,
    usable: Array,
    scale: Scale,
    step: float,
    effects: Callable[[Array, int | None], Array],
) -> Context:
    """`effects` is `Effects.predict`, and `step` is the labels' grid.

    Codes are NaN among the `labels`. Only the `usable` ones say anything of a level.
    """

    def effects_on(values: Array, half: int | None) -> Array:
        return effects(panel.in_table_order(values), half)[panel.order]

    scaled, stuck, least = _scaled(panel, labels[panel.order], usable[panel.order], scale, step)
    events, patterns = None, []
    if panel.has_peers:  # weekends and seasons move all series too, but the features foretell them
        events = Events.of(panel, scaled - effects_on(scaled - panel.slow_levels(scaled), 0), least)
    parts = _backfitted(panel, scaled, least, events, effects_on)
    if panel.time is not None:
        events = events or Events.of(panel, scaled - parts.effect, least)
        parts, changes = _reviewed(panel, parts, stuck, _run_noise(panel, scaled, least))
        patterns = events.with_runs([*stuck, *parts.departed, *changes])
    effect, common, own, _ = parts
    level, doubt = _nearest_levels(panel, own, least)
    known, level = ~np.isnan(level), or_typical(level, own)
    doubt[~known] = np.nanstd(panel.series.medians(own))
    noise = np.fmax(_row_noise(panel, own - level, known, common, least), doubt)
    by_row = map(panel.in_table_order, (scale.unscaled(level + effect + common), noise, known))
    return Context(panel.key, scale, patterns, panel.order, *by_row)


def _run_noise(panel: Panel, scaled: Array, least: Array) -> Array:
    """Return the least noise against which a run is measured."""
    return np.fmax(least, runs.usual_steps(scaled, panel.series))


def _backfitted(
    panel: Panel,
    scaled: Array,
    least: Array,
    events: Events | None,
    effects_on: Callable[[Array, int | None], Array],
) -> _Parts:
    peers, departed = panel.peers, list[runs.Run]()
    # The other series come first, since they say more than most features do.
    common = np.zeros(len(scaled)) if peers is None else _common(panel, peers, scaled, least)
    targets = scaled - common - panel.whole_levels(scaled - common)
    # Trees may learn a run that they train on, but then those of the other half have not seen it.
    for half in [None, None] if panel.time is None else [0, 1, None]:
        effect = effects_on(targets, half)
        if peers is not None:
            common = _common(panel, peers, runs.without(departed, scaled) - effect, least)
        own = scaled - effect - common
        # Sales of one kind may well lie off for a while. All sales together are still one series.
        if half is not None and (panel.has_readings or not panel.has_peers):
            noise = panel.near_noise(own, _run_noise(panel, scaled, least))
            departed = runs.departures(
                own if events is None else events.left_out(own), panel.series, noise
            )
        targets = runs.without(departed, own)
        targets = targets + effect - _steady_levels(panel, targets)
    return _Parts(effect, common, own, departed)


def _reviewed(
    panel: Panel, parts: _Parts, stuck: list[runs.Run], least: Array
) -> tuple[_Parts, list[runs.Run]]:
    """Return the parts with the runs that hold up, NaN in `own`, and the changes of level."""
    effect, common, own, departed = parts
    departed = _remaining(departed, own - panel.slow_levels(runs.without(departed, own)))
    is_smooth = error_ratio(np.diff(own + effect), np.diff(own)) < _SHORTER
    for labels in (own + effect, own + effect + common):
        if departed and error_ratio(np.diff(labels, 2), np.diff(own, 2)) < _AS_SMOOTH:
            departed = _in_the_labels(departed, labels)
    own = runs.without(departed, own)
    noise = panel.near_noise(own, least)
    changes = runs.changes(own, panel.series, noise) if panel.has_readings else []
    if is_smooth:  # the features then add only noise, but in a run, where neighbours are far
        in_runs = runs.covered([*stuck, *departed], len(own))
        by_features = _nearest_levels(panel, own, least)[0] + effect
        own = own + effect
        effect = np.nan_to_num(by_features - _nearest_levels(panel, own, least)[0]) * in_runs
    return _Parts(effect, common, own, departed), changes


def _scaled(
    panel: Panel, labels: Array, usable: Array, scale: Scale, step: float
) -> tuple[Array, list[runs.Run], Array]:
    """Return the labels that say something of a level, the stuck runs, and the least noise."""
    series = panel.series
    stuck = runs.stuck(labels, series) if panel.has_readings else []
    if 2 * runs.covered(stuck, len(labels))[usable].mean() > 1:  # the majority is right
        stuck = []
    scaled = runs.without(stuck, np.where(usable, scale.scaled(labels), np.nan))
    least = max(step / 2, 1e-6 * np.nanmedian(np.abs(labels - np.nanmedian(labels))), 1e-150)
    levels = scale.unscaled(or_typical(series.medians(scaled), scaled))
    return scaled, stuck, series.at_rows(least / scale.units(levels) * np.ones(len(levels)))


def _steady_levels(panel: Panel, values: Array) -> Array:
    """Levels that move would take up what slow features explain, so they move only if they must."""
    whole, slow = panel.whole_levels(values), panel.slow_levels(values)
    return slow if error_ratio(values - slow, values - whole) < _MUST_MOVE else whole


def _remaining(departed: list[runs.Run], residuals: Array) -> list[runs.Run]:
    """Return those that still lie off for the last trees, and for the level on both their sides."""

    def share(run: runs.Run) -> float:
        typical = run.size / 2 if run.kind == "drift" else run.size
        return float(np.nanmedian(residuals[run.rows]) / typical)

    return [run for run in departed if share(run) > _REMAINING]


def _in_the_labels(departed: list[runs.Run], labels: Array) -> list[runs.Run]:
    """Return those at whose end a smooth series jumps itself. Any other jump is the model's."""

    def share(run: runs.Run) -> float:
        """The largest step back near its end, beyond the series' own trend there."""
        end, reach = run.rows.stop, runs.SHORTEST
        steps = -np.diff(labels[max(end - reach, 0) : end + reach]) / run.size
        steps = steps[~np.isnan(steps)]
        return float(steps.max() - np.median(steps)) if len(steps) >= reach else np.nan

    return [run for run in departed if not share(run) < _REMAINING / 2]


def _common(panel: Panel, periods: Periods, values: Array, least: Array) -> Array:
    """Return each row's part in the move of the other series, as its series tends to take it."""
    series = panel.series
    common, level = np.zeros(len(values)), panel.whole_levels(values)
    for _ in range(_POLISHES):  # Tukey's median polish
        moves = values - level
        centres = periods.centres(moves)[periods.numbers]
        common = periods.common(moves, centres, panel.noise(moves - centres, least))
        level = panel.levels(values - common, SLOW)
    del moves, centres, level
    quick = common - panel.levels(common, SLOW)
    off = values - panel.levels(values, SLOW) - quick
    noise = panel.noise(off, least)
    weights = ~np.isnan(off) * quick / np.maximum(noise, np.abs(quick) / _CLIPPED) ** 2
    excess = series.sums(weights * off.clip(-_CLIPPED * noise, _CLIPPED * noise))
    return common + series.at_rows(excess / (series.sums(weights * quick) + PRIOR_ROWS)) * quick


def _nearest_levels(panel: Panel, values: Array, least: Array) -> tuple[Array, Array]:
    """Return each row's level, from the nearest rows that predict best, and how they disagree."""
    series = panel.series

    def level_and_doubt(values: Array, reach: int) -> tuple[Array, Array]:
        lower, upper = series.middles(values, reach, reach, FEWEST_IN_A_CATEGORY - 1)
        return (lower + upper) / 2, (upper - lower) / 2

    level, doubt = level_and_doubt(values, WIDE)
    if panel.time is None:
        return level, doubt
    despiked = np.abs(values - series.smoothed(values, NEAR))
    despiked = np.where(despiked > SPIKE * panel.near_noise(values, least), np.nan, values)
    some = shuffled(np.arange(len(values)))[:LOOKED_AT].copy()
    for reach in _REACHES:
        nearer = level_and_doubt(despiked, reach)
        errors = (np.nan_to_num(values[some] - each[some]) for each in (nearer[0], level))
        if error_ratio(*errors) < _SHORTER:
            level, doubt = nearer
        del nearer
    # A change of level lies between two rows, whose neighbours then disagree.
    return level, np.fmax(doubt, level_and_doubt(values, NEAR)[1])


def _row_noise(panel: Panel, residuals: Array, known: Array, common: Array, least: Array) -> Array:
    """Return that of each row's series, or more where the rows around it are noisier."""
    telling = known & ~np.isnan(residuals)
    noise = panel.noise(np.where(telling | ~telling.any(), residuals, np.nan), least)
    if panel.periods is None:
        return noise
    spreads = noise * panel.periods.spreads(residuals / noise)
    if panel.peers is not None:  # series take a common move unequally; without one, it is a mix-up
        spreads = np.minimum(spreads, np.abs(common - panel.levels(common, SLOW)))
    noise = np.fmax(noise, spreads)
    return np.fmax(noise, panel.series.others(np.abs(residuals), SLOW, PRIOR_ROWS) / NORMAL_MAD)
