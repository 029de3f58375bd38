"""The assessment of a table's labels, in the context of its categories or series if it has any."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from boosthuber._audit import keys
from boosthuber._audit.catalogues import CategorySearch, telling_text
from boosthuber._audit.context import Context, fit_context
from boosthuber._audit.effects import Effects
from boosthuber._audit.keys import GROUPS, Key
from boosthuber._audit.medians import error_ratio
from boosthuber._audit.panel import Panel
from boosthuber._boosters.library import Library
from boosthuber._estimation.data import Data, InMemory
from boosthuber._labels.assessment import Assessment, judge
from boosthuber._labels.fitting import Fit, Screened, fit_detector
from boosthuber._labels.noise import Scale, low_amount
from boosthuber._labels.pilot import Pilot
from boosthuber._noise.shape import among
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._utilities.arrays import LARGEST_LABEL, Array, shuffled
from boosthuber._utilities.quantiles import NORMAL_MAD

SAMPLE_SIZE = 200_000  # rows on which the models are trained
_MAX_ROUNDS = 600  # at a learning rate of 0.1
_ROWS_FOR_INTERACTIONS = 100  # of a series, from which trees may learn effects of its own
_HELPS = 0.9  # times the error of trees alone
_FEWEST_USABLE = 30  # labels, for levels to be fitted


class _Fitted(NamedTuple):
    rows: Data
    sample: Data
    pilot: Pilot
    fit: Fit


@dataclass
class Judging:
    data: Dataset
    library: Library
    link: str
    seed: int

    @cached_property
    def rows(self) -> Data:
        return rows_of(self.data)

    @property
    def _labels(self) -> Array:
        """A copy that the formulas can take."""
        return self.data.y.clip(-LARGEST_LABEL, LARGEST_LABEL)

    def _sampled(self, counted: Array) -> Array:
        """Return the places of a sample of the rows in this mask."""
        numbered = Data(np.arange(len(counted))[:, None], self.data.y, counted)
        return InMemory().sample(numbered, SAMPLE_SIZE, self.seed).X[:, 0]

    @cached_property
    def _places(self) -> Array:
        return self._sampled(self.rows.counts > 0)

    @cached_property
    def _pilot(self) -> Pilot:
        library = self.library.with_categories(self.data.categorical)
        return Pilot.of(
            library, library.rounds or _MAX_ROUNDS, self.rows.take(self._places), self.seed
        )

    @cached_property
    def _screened(self) -> Screened:
        return Screened.of(self._pilot)

    @cached_property
    def _usable(self) -> Array:
        return self._screened.modelled(self.data.y) & (self.rows.counts > 0)

    def _fitted(self, rows: Data, places: Array, scale: Scale | None = None) -> _Fitted:
        sample, share = rows.take(places), len(places) / len(rows.y)
        pilot = Pilot.on(self._pilot.trainer, sample, self.seed)
        return _Fitted(
            rows,
            sample,
            pilot,
            fit_detector(pilot, self._screened, sample.weights, self.link, share, scale),
        )

    @cached_property
    def _plain(self) -> _Fitted:
        """Runs are the context's to find, so these trees may learn from a row's own time."""
        rows = self.rows if self.data.groups is not None else self.rows._replace(time=None)
        return self._fitted(rows, self._places)

    def _by_trees(self, rows: Array) -> Array:
        cross_fit = self._plain.fit.detector.cross_fit
        return cross_fit.out_of_fold(self.data.X[rows]).predictions

    def assessment(self, context: Context | None = None) -> Assessment:
        """Judge each label in its context, or by trees alone where that adds nothing."""
        if context is not None and self._helps(context):
            rows, sample, pilot, fit = self._in_context(context)
        else:
            rows, sample, pilot, fit = self._plain
        return judge(rows, InMemory(), sample, pilot, fit, SAMPLE_SIZE, self.seed)

    def _helps(self, context: Context) -> bool:
        if self.data.time is None or any(each.has_edges for each in context.patterns):
            return True  # the category was chosen for that, or trees would misplace the ends
        fit, scaled = self._plain.fit, context.scale.scaled
        places = self._places[fit.used]
        labels = scaled(self._labels[places])
        ours, theirs = context.expected[places], fit.expected.predictions[fit.used]
        return error_ratio(labels - scaled(ours), labels - scaled(theirs)) < _HELPS

    def _in_context(self, context: Context) -> _Fitted:
        expected, noise = context.expected.copy(), context.noise.copy()
        scaled = context.scale.scaled
        # Categories too small for a level are left to the trees, if enough show how those do.
        if len(rows := np.flatnonzero(~context.known & self._usable)) >= _FEWEST_USABLE:
            expected[rows] = self._by_trees(rows)
            misses = scaled(self._labels[rows]) - scaled(expected[rows])
            noise[rows] = max(np.median(np.abs(misses)) / NORMAL_MAD, noise.min())
        counted = self.rows.counts > 0
        for pattern in context.patterns:  # runs and events say nothing of the usual noise
            counted[pattern.rows] &= pattern.kind == "change"
        enough = bool(np.count_nonzero(counted & self._usable) >= _FEWEST_USABLE)
        enough = enough and (self.data.time is None or bool(np.ptp(self.data.time[counted])))
        given = np.column_stack([expected, noise])
        places = self._sampled(counted) if enough else self._places
        return self._fitted(self.rows._replace(groups=None, expected=given), places, context.scale)

    def context(self) -> Context | None:
        """Return None for a table without time in which no category has a level of its own."""
        data, time = self.data, self.data.time
        if np.count_nonzero(self._usable) < _FEWEST_USABLE:
            return None
        key = None if time is None else keys.series_key(data, time)
        aligned = key is not None
        if key is None and data.groups is not None and time is not None:
            key = keys.key_of(data, GROUPS)
        if key is None and (time is None or not keys.is_one_series(time)):
            key = self._category()
        if key is None and time is None:
            return None
        key = key or keys.key_of(data)
        sampled = min(len(data.y), SAMPLE_SIZE) / (key.codes.max() + 1)
        hidden = [k for k in key.columns if k != GROUPS and sampled < _ROWS_FOR_INTERACTIONS]
        may_add, trainer = not self.library.names_columns, self._pilot.trainer
        effects = Effects.of(data, trainer, hidden, may_add, SAMPLE_SIZE, self.seed)
        panel, labels = Panel(key, time, aligned, self.seed), self._labels
        labels[among(labels, self._screened.values.codes)] = np.nan
        scale, step = self._scale(panel, labels), self._screened.values.step
        return fit_context(panel, labels, self._usable, scale, step, effects.predict)

    def _category(self) -> Key | None:
        data, detector = self.data, self._plain.fit.detector
        labels, amounts = self._labels, data.y[self._places]
        scale = Scale.like_a_log(amounts) if low_amount(amounts) else detector.levels.scale
        scaled = scale.scaled

        def by_trees(rows: Array) -> Array:
            return scaled(self._by_trees(rows))

        def by_other_features(rows: Array, column: int, targets: Array) -> Array:
            some = replace(data, X=data.X[rows], y=targets, weights=None, time=None)
            trainer = self._pilot.trainer
            return Effects(some, trainer, [column], [], len(rows), self.seed).predict(targets)

        values = np.where(self._usable, scaled(labels), np.nan)
        key = CategorySearch(data, values, by_trees, by_other_features).best()
        if key is None and data.time is not None:  # series that are not read at the same times
            key = telling_text(data, values)
        return key

    def _scale(self, panel: Panel, labels: Array) -> Scale:
        """Return the scale on which the noise depends less on the level."""
        labels = np.where(self._usable, labels, np.nan)[panel.order]
        logarithmic = Scale.like_a_log(labels[~np.isnan(labels)])
        if self.link != "auto":
            return logarithmic if self.link == "log" else Scale()

        some = np.flatnonzero(~np.isnan(labels))
        some = shuffled(some, self.seed)[:SAMPLE_SIZE]

        def dependence(scale: Scale) -> float:
            levels = panel.slow_levels(values := scale.scaled(labels))
            moves, peers = values - levels, panel.peers
            sizes = np.abs(moves if peers is None else moves - peers.centres(moves)[peers.numbers])
            ranks = [rankdata(each[some]) - (len(some) + 1) / 2 for each in (levels, sizes)]
            return abs(float(np.mean(ranks[0] * ranks[1])))

        return min(Scale(), logarithmic, key=dependence)
