"""What can be predicted. Each target has its own candidates, error and calibration."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn
from boosthuber._estimation.candidates import links_for, mean_recipes, spread_of
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import HUBER_DELTA, TWEEDIE_POWER, Recipe, from_mean
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas import errors
from boosthuber._formulas.links import Link
from boosthuber._labels.assessment import Assessment
from boosthuber._targets.judged import Judged
from boosthuber._targets.loading import Loading
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import quantile
from boosthuber.objectives import AutoRobust, DeltaObjective, Objective, Quantile

_ZERO_BELOW = 100  # times below the smallest amounts: under a log link, as good as predicting 0
_FAR_MISS = 3  # times the usual reach of the robust error, or a long real tail would not count
_VARYING = 0.1  # of the mean; over a narrower range, a deviance is squared error with fewer digits
_STRETCHES = np.linspace(1, 1.2, 21)  # of the trees' sum, under a log link
_FEWEST_TO_STRETCH = 10_000  # rows; with fewer, the model has learned too much of their noise


class Unseen(NamedTuple):
    """Rows that count, predicted by models like the final one that have not seen them."""

    rows: Data
    predictions: Array


class Candidate(NamedTuple):
    name: str
    recipe: Recipe
    labels: Callable[[Judged], Data]
    """Gives the rows on which it trains."""


class Setting(NamedTuple):
    """What a target is made from."""

    found: Assessment
    table: Judged
    sample: Judged
    link: str
    loss: Objective | None
    """The user's, which is then the only one."""


class Target(ABC):
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        sample = self._good(setting.sample)
        self._rows = sample.take(sample.counts > 0)
        self._spread = self._spread_of(self._rows)
        self.never_negative = not (self._good(setting.table).y < 0).any()
        self.reaches_zero = not self._rows.y.all()

    def _good(self, rows: Judged) -> Data:
        """Return the labels that tell which links and signs are possible."""
        return self.validated(rows)

    def _spread_of(self, rows: Data) -> float:
        distances = np.abs(rows.y - np.average(rows.y, weights=rows.weights))
        return float(np.average(distances, weights=rows.weights)) or 1.0

    def validated(self, rows: Judged) -> Data:
        """Return the labels on which every candidate stops and is scored."""
        return rows.counted()

    @abstractmethod
    def candidates(self) -> list[Candidate]:
        """The first is taken if there are too few rows to choose."""

    def rival(self, leader: Candidate) -> Candidate | None:
        """Return a last candidate, which also wins if clearly better on the labels as they are."""
        return None

    @abstractmethod
    def errors(self, labels: Array, predictions: Array) -> Array: ...

    def in_label_units(self, score: float) -> float:
        return score * self._spread / errors.PERCENT

    def calibrated(self, trees: Trees, unseen: Callable[[], Unseen] | None) -> Link:
        """Return the final model's link, corrected.

        `unseen` is given only if those rows are to its models as new rows are to the final one.
        """
        return trees.link


class Typical(Target):
    def _good(self, rows: Judged) -> Data:
        return rows.undoubted()

    def candidates(self) -> list[Candidate]:
        found, _, sample, choice, loss = self._setting
        links = links_for(self._rows, choice, zero_below=_ZERO_BELOW)
        if loss is not None:
            return [_candidate(Recipe(_for_link(loss, link), link)) for link in links]
        judged_on = [link for link in links if link.log == found.fit.logarithmic]
        # The assessment has compared the links for this loss already, unless it left out a spike.
        ours = links if found.fit.detector.spike or not judged_on else judged_on
        robust = [Recipe(AutoRobust(), link) for link in ours]
        robust += [Recipe(BuiltIn("l1"), link) for link in links]
        others = [Recipe(BuiltIn("l2"), link) for link in links]
        if not links[0].log:
            delta = HUBER_DELTA * self._spread / links[0].unit
            others.append(Recipe(BuiltIn("huber", delta), links[0]))
        if links[-1].log and self.never_negative:
            mean = float(np.average(self._rows.y, weights=self._rows.weights))
            others.append(from_mean(BuiltIn("poisson"), mean))
        remark = ", without the flagged labels" * bool(sample.doubted.any())
        return [
            *map(_candidate, robust),
            *(_candidate(recipe, Judged.undoubted, remark) for recipe in others),
        ]

    def errors(self, labels: Array, predictions: Array) -> Array:
        return errors.absolute_or_less(labels, predictions, _FAR_MISS * self._spread)

    def in_label_units(self, score: float) -> float:
        return super().in_label_units(score) * _FAR_MISS * errors.LINEAR_WITHIN


class Mean(Target):
    def __init__(self, setting: Setting) -> None:
        found, loads = setting.found, setting.table.outliers == "auto"
        self._loading = Loading.fit(found.pilot, found.pilot_verdicts) if loads else None
        super().__init__(setting)
        labels, average = self._rows.y, partial(np.average, weights=self._rows.weights)
        self._mean, self._deviance_weight = float(average(labels)), 0.0
        if self.never_negative and np.ptp(labels) > _VARYING * self._mean:
            constant = np.full(len(labels), self._mean)
            squares = average(errors.squared(labels, constant, self._spread))
            self._deviance_weight = squares / average(self._deviance(labels, constant))

    def _deviance(self, labels: Array, predictions: Array) -> Array:
        return errors.deviance(labels.clip(min=0), predictions, self._mean, TWEEDIE_POWER)

    def validated(self, rows: Judged) -> Data:
        """A few far labels would decide the rounds by chance. Their total is there all the same."""
        if self._loading:
            rows = rows._replace(data=self._loading.spread(rows.data, rows.verdicts, rows.columns))
        return rows.counted()

    def candidates(self) -> list[Candidate]:
        recipes = mean_recipes(self._rows, self._setting.link, signed=not self.never_negative)
        remark = ", with the flagged labels as a loading" * bool(self._loading)
        return [_candidate(recipe, self.validated, remark) for recipe in recipes]

    def rival(self, leader: Candidate) -> Candidate | None:
        possible = self._loading and not (
            leader.recipe.exponentiates and (self._setting.table.counted().y < 0).any()
        )
        return _candidate(leader.recipe) if possible else None

    def errors(self, labels: Array, predictions: Array) -> Array:
        """Squared error overlooks cheap rows, so among amounts a deviance counts as much."""
        squares = errors.squared(labels, predictions, self._spread)
        if not self._deviance_weight:
            return squares
        return (squares + self._deviance_weight * self._deviance(labels, predictions)) / 2

    def in_label_units(self, score: float) -> float:
        return float(np.sqrt(score / errors.PERCENT) * self._spread)

    def calibrated(self, trees: Trees, unseen: Callable[[], Unseen] | None) -> Link:
        """A deviance balances relative errors, which leaves the total a few percent off."""
        table = self._setting.table
        data = table.counted()
        if trees.link.log:
            trees = trees._replace(link=trees.link._replace(unit=self._stretch(trees)))
        predictions = table.columns.map_rows(trees.predict, data.X, like=data.y)
        weights = 1.0 + 0 * data.y if data.weights is None else data.weights
        excess = float(((data.y - predictions) * weights).sum() / weights.sum())
        if trees.link.log:
            mean = float((data.y * weights).sum() / weights.sum())
            excess = float(np.log(mean / (mean - excess)))
        return trees.link._replace(centre=trees.link.centre + excess)

    def _stretch(self, trees: Trees) -> float:
        """Stopping early leaves low and high predictions too near the middle."""
        rows = self._rows
        if np.count_nonzero(rows.y) < _FEWEST_TO_STRETCH:
            return 1.0
        logs = trees.link.raw(trees.predict(rows.X))

        def score(factor: float) -> float:
            shape = np.exp(factor * logs)
            shape *= self._mean / np.average(shape, weights=rows.weights)
            return float(np.average(self._deviance(rows.y, shape), weights=rows.weights))

        return float(1 + min(_STRETCHES, key=score)) / 2  # half, since its own rows flatter it


class QuantileAt(Target):
    def __init__(self, setting: Setting, level: float) -> None:
        super().__init__(setting)
        self._level = level

    def _spread_of(self, rows: Data) -> float:
        return spread_of(rows)

    def candidates(self) -> list[Candidate]:
        losses: list[Any] = [Quantile(self._level), BuiltIn("quantile", self._level)]
        links = links_for(self._rows, self._setting.link, self._level, _ZERO_BELOW)
        given = self._setting.loss
        return [
            _candidate(Recipe(o, link)) for o in ([given] if given else losses) for link in links
        ]

    def errors(self, labels: Array, predictions: Array) -> Array:
        return errors.pinball(labels, predictions, self._level, self._spread)

    def calibrated(self, trees: Trees, unseen: Callable[[], Unseen] | None) -> Link:
        """A quantile that fits the training rows lies too near the middle for new ones."""
        link = trees.link
        if unseen is None:
            return link
        rows, predictions = unseen()
        shift = quantile(link.raw(rows.y) - link.raw(predictions), self._level, rows.counts)
        return link._replace(centre=link.centre + link.unit * shift)


def target_for(name: str | float, setting: Setting) -> Target:
    if isinstance(name, float):
        return QuantileAt(setting, name)
    return Mean(setting) if name == "mean" else Typical(setting)


def _candidate(
    recipe: Recipe, labels: Callable[[Judged], Data] = Judged.counted, remark: str = ""
) -> Candidate:
    return Candidate(recipe.in_words() + remark, recipe, labels)


def _for_link(loss: Objective, link: Link) -> Objective:
    """The user's δ is in label units."""
    if isinstance(loss, DeltaObjective) and loss.delta is not None:
        return replace(loss, delta=loss.delta / link.unit)
    return loss
