"""The assessment of a table's labels, in the context of its categories or series if it has any."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from boosthuber._audit import keys
from boosthuber._audit.catalogues import CategorySearch, telling_text
from boosthuber._audit.context import Context, fit_context
from boosthuber._audit.effects import Effects
from boosthuber._audit.keys import GROUPS, Key
from boosthuber._audit.panel import Panel
from boosthuber._boosters.library import Library
from boosthuber._estimation.data import Data, InMemory
from boosthuber._labels.assessment import Assessment, judge
from boosthuber._labels.fitting import Fit, Screened, fit_detector
from boosthuber._labels.noise import Scale, low_amount
from boosthuber._labels.pilot import Pilot
from boosthuber._noise.shape import among
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import LARGEST_LABEL, Array

SAMPLE_SIZE = 200_000  # rows on which the models are trained
_MAX_ROUNDS = 600  # at a learning rate of 0.1
_ROWS_FOR_INTERACTIONS = 100  # of a series, from which trees may learn effects of its own
_FEWEST_USABLE = 30  # labels, for levels to be fitted


@dataclass
class Judging:
    data: Dataset
    library: Library
    link: str
    seed: int

    @cached_property
    def rows(self) -> Data:
        data = self.data
        return Data(data.X, data.y, data.weights, data.groups, data.time)

    @cached_property
    def _sample(self) -> Data:
        return InMemory().sample(self.rows, SAMPLE_SIZE, self.seed)

    @cached_property
    def _pilot(self) -> Pilot:
        library = self.library.with_categories(self.data.categorical)
        return Pilot.of(library, library.rounds or _MAX_ROUNDS, self._sample, self.seed)

    @cached_property
    def _screened(self) -> Screened:
        return Screened.of(self._pilot)

    @cached_property
    def _usable(self) -> Array:
        return self._screened.modelled(self.data.y) & (self.rows.counts > 0)

    def _fit(self, pilot: Pilot, sample: Data, screened: Screened) -> Fit:
        share = len(sample.y) / len(self.data.y)
        return fit_detector(pilot, screened, sample.weights, self.link, share)

    @cached_property
    def _plain(self) -> Fit:
        return self._fit(self._pilot, self._sample, self._screened)

    def by_features(self) -> Assessment:
        """Judge each label by trees alone."""
        return judge(
            self.rows, InMemory(), self._sample, self._pilot, self._plain, SAMPLE_SIZE, self.seed
        )

    def in_context(self, context: Context) -> Assessment:
        counted = np.ones(len(self.data.y), bool)
        for pattern in context.patterns:  # neither says anything of the usual noise
            counted[pattern.rows] &= pattern.kind == "change"
        rows = self.rows._replace(groups=None, expected=context.expected)
        enough = np.count_nonzero(counted & self._usable) >= _FEWEST_USABLE
        places = Data(np.arange(len(counted))[:, None], rows.y, rows.counts * (counted | ~enough))
        sample = rows.take(InMemory().sample(places, SAMPLE_SIZE, self.seed).X[:, 0])
        pilot = Pilot.on(self._pilot.trainer, sample, self.seed)
        fit = self._fit(pilot, sample, self._screened)
        return judge(rows, InMemory(), sample, pilot, fit, SAMPLE_SIZE, self.seed)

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
        panel, labels = (
            Panel(key, time, aligned, self.seed),
            data.y.clip(-LARGEST_LABEL, LARGEST_LABEL),
        )
        labels[among(labels, self._screened.values.codes)] = np.nan
        scale, step = self._scale(panel, labels), self._screened.values.step
        return fit_context(panel, labels, self._usable, scale, step, effects.predict)

    def _category(self) -> Key | None:
        data, detector = self.data, self._plain.detector
        labels, amounts = data.y.clip(-LARGEST_LABEL, LARGEST_LABEL), self._sample.y
        scaled = (
            Scale.like_a_log(amounts) if low_amount(amounts) else detector.levels.scale
        ).scaled

        def by_trees(rows: Array) -> Array:
            return scaled(detector.cross_fit.out_of_fold(data.X[rows]).predictions)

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
        some = np.random.default_rng(self.seed).permutation(some)[:SAMPLE_SIZE]

        def dependence(scale: Scale) -> float:
            levels = panel.slow_levels(values := scale.scaled(labels))
            moves, peers = values - levels, panel.peers
            sizes = np.abs(moves if peers is None else moves - peers.centres(moves)[peers.numbers])
            ranks = [rankdata(each[some]) - (len(some) + 1) / 2 for each in (levels, sizes)]
            return abs(float(np.mean(ranks[0] * ranks[1])))

        return min(Scale(), logarithmic, key=dependence)
