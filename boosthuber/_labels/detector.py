"""The fitted outlier detector. It holds every number on which its results depend."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.features import take_rows
from boosthuber._estimation.identity import feature_keys
from boosthuber._estimation.splits import predict_by_fold
from boosthuber._estimation.trainer import Trees
from boosthuber._labels.categories import Category, members
from boosthuber._labels.noise import Levels, Quantiles, Scale
from boosthuber._labels.values import Values
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array


class Expected(NamedTuple):
    """What the models that have not seen a row make of it."""

    predictions: Array
    """Of the labels that are not the spike's value."""
    widening: Array
    """How much noisier than others at its level the features say that the row is."""


class CrossFit(NamedTuple):
    """A model of the label, and a small one of its residual's size, for each fold."""

    models: list[Trees]
    size_models: list[Trees]
    size_knots: Array
    log_widenings: Array
    """What the size models' outputs mean, at those knots."""
    keys: Array
    """The ascending `feature_keys` of the rows that the first fold's models have seen."""
    folds: Array
    narrowing: float
    """By how much the models' average errs less than one of them."""
    by_row: bool
    """False if the folds are of groups or time: the other models have then learned a faulty one."""

    def widening(self, outputs: Array) -> Array:
        beyond = np.maximum(outputs - self.size_knots[-1], 0)  # rows harder than any bin
        return np.exp(np.interp(outputs, self.size_knots, self.log_widenings) + beyond)

    def out_of_fold(self, X: Any, given: Array | None = None) -> Expected:
        """New rows get the first fold's models, so they score as training rows do.

        `given` is as `Data.expected`, and takes the place of the models of the label.
        """
        folds = np.zeros(X.shape[0], np.int8)
        if len(self.keys):
            keys = feature_keys(X)
            found = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
            folds = self.folds.take(found) * (self.keys.take(found) == keys)
        widening = self.widening(predict_by_fold(self.size_models, X, folds))
        if given is not None:
            return Expected(given[:, 0], given[:, 1] * widening)
        return Expected(predict_by_fold(self.models, X, folds), widening)

    def of_new_rows(self, X: Any, predictions: Array) -> Expected:
        """Average the folds' models. `predictions` stand in if there are none of the label."""
        if self.models:
            predictions = np.mean([model.predict(X) for model in self.models], axis=0)
        sizes = np.mean([model.predict(X) for model in self.size_models], axis=0)
        return Expected(predictions, self.widening(sizes) * self.narrowing)


class Spike(NamedTuple):
    """A value that many labels have exactly, such as 0, and a model of its probability."""

    value: float
    model: Trees
    least_chance: float = 0.003
    """That a small model of a few thousand rows can tell from none."""


class Distribution(NamedTuple):
    """That of a row's good labels, given what is expected of it."""

    levels: Levels
    quantiles: Quantiles
    spike: Spike | None

    def at(
        self,
        X: Any,
        expected: Expected,
        shares: list[float],
        recalibrated: Callable[[Any], Any] = np.asarray,
    ) -> Array:
        """Return a column of quantiles for each share."""

        def at(share: Array | float) -> Array:
            return self.quantiles.at(recalibrated(share), self.levels, *expected)

        if self.spike is None:
            return np.column_stack([at(share) for share in shares])
        value, tied = self.spike.value, self.spike.model.predict(X).clip(0, 1 - 1e-9)
        columns = []
        for share in shares:
            # The quantile if the value lies above it, and if it lies below; or the value itself.
            high = np.where(share < 1 - tied, at(share / (1 - tied)), np.inf)
            low = np.where(share > tied, at((share - tied) / (1 - tied)), -np.inf)
            columns.append(np.clip(value, low, high))
        return np.column_stack(columns)


class Ruler(NamedTuple):
    """Measures a label's distance from its centre, in sizes of the noise."""

    step: float
    least_width: float
    zero_margin: float
    """Among amounts, a hundredth is as far as a hundredfold, and 0 counts as this. Or else 0."""
    scale: Scale = Scale()
    widest: float = np.inf
    """Noise that is wider on a log `scale` would put its own rows beyond all the others."""
    largest_label: float = 1e120

    @property
    def unshrunk(self) -> "Ruler":
        """For a gap among all labels, beyond which no noise is an excuse."""
        return self._replace(scale=Scale())

    def distances(self, labels: Array, centres: Array | float, sizes: Array | float) -> Array:
        labels = labels.clip(-self.largest_label, self.largest_label)
        if not (margin := self.zero_margin):
            return (labels - centres) / sizes
        labels, sizes = self._shrunk(*np.broadcast_arrays(labels, centres, sizes))
        ratios = (np.maximum(centres, 0) + margin) / (labels.clip(min=0) + margin)
        return (labels - centres) / sizes * ratios.clip(min=1)

    def _shrunk(self, labels: Array, centres: Array, sizes: Array) -> tuple[Array, Array]:
        """Draw the labels of very noisy rows toward their centres, along with the noise."""
        if not (scale := self.scale).bend:
            return labels, sizes
        excess = (sizes / scale.units(centres) / self.widest).clip(min=1)
        wide, labels = excess > 1, labels.astype(np.float64)
        origins = scale.scaled(centres[wide])
        residuals = scale.scaled(labels[wide]) - origins
        labels[wide] = scale.unscaled(origins + residuals / excess[wide])
        return labels, sizes / excess

    def nearest(self, labels: Array, centres: Array | float) -> Array:
        """A label on a grid stands for its whole interval. Return that interval's nearest point."""
        return labels - (labels - centres).clip(-self.step / 2, self.step / 2)


class Limits(NamedTuple):
    """Where the gaps are."""

    below: float
    above: float
    """In distances from a row's own centre."""
    median: float = 0.0
    spread: float = 1.0
    below_all: float = np.inf
    above_all: float = np.inf
    """In distances from the median of all labels, for rows whose own noise is too wide to tell."""
    unexplained: float = 12
    """The distance from its own centre, 8 sd, from which no feature explains such a label."""
    even: float = 6
    """The distance, 4 sd, up to which a label is within the usual noise."""
    power: float = 4
    """The score grows as the log of this power of the distance over `even`."""


class Weighting(NamedTuple):
    """A row lighter than `reference` is noisier by their ratio to `power`."""

    power: float = 0.0
    reference: float = 1.0
    light: float = 1.0
    """Stands for a weight that is 0 or unknown."""

    def factors(self, weights: Array | None) -> Array | float:
        if not self.power:
            return 1.0
        known = self.light if weights is None else np.where(weights > 0, weights, self.light)
        return np.maximum(self.reference / known, 1) ** self.power


class Detector(NamedTuple):
    cross_fit: CrossFit
    levels: Levels
    values: Values
    spike: Spike | None
    ruler: Ruler
    weighting: Weighting
    limits: Limits
    categories: list[Category]
    quantiles: Quantiles

    def noise(self, X: Any, expected: Expected, weights: Array | None) -> tuple[Array, Array]:
        """Return each row's centre and the size of its noise, in label units."""
        centres = self.levels.centres(expected.predictions)
        widths = np.maximum(self.levels.widths_at(*expected), self.ruler.least_width)
        sizes = widths * self.levels.scale.units(centres) * self.weighting.factors(weights)
        for category, rows in zip(self.categories, members(X, self.categories), strict=True):
            centres[rows], sizes[rows] = category.centre, sizes[rows].clip(min=category.size)
        return centres, sizes

    def scores(self, X: Any, labels: Array, centres: Array, sizes: Array) -> Array:
        """Return scores that grow with the distance. The tail test decides their sign."""
        ruler, limits = self.ruler, self.limits
        z = ruler.distances(ruler.nearest(labels, centres), centres, sizes)
        wrong = (z < -limits.below) | (z > limits.above) | self._beyond_all(labels, centres, sizes)
        wrong &= ~self.values.are_real(labels)
        can_vote = self.cross_fit.by_row and self.cross_fit.models
        if can_vote and len(rows := np.flatnonzero(wrong)):
            wrong[rows] = ~self._outvoted(
                take_rows(X, rows), labels[rows], centres[rows], sizes[rows]
            )
        wrong |= among(labels, self.values.codes)

        far = np.hypot(ruler.distances(labels, centres, sizes), 1)
        odds = limits.power * np.log(far / limits.even)
        if (spike := self.spike) and len(tied := np.flatnonzero(labels == spike.value)):
            chances = spike.model.predict(take_rows(X, tied)).clip(spike.least_chance)
            odds[tied] = np.log(spike.least_chance / chances)
        return np.where(wrong, np.logaddexp(0, odds), -np.logaddexp(0, -odds))

    def _beyond_all(self, labels: Array, centres: Array, sizes: Array) -> Array:
        """Return a mask of the labels beyond a gap among all labels that no feature explains."""
        ruler, limits = self.ruler.unshrunk, self.limits
        overall = ruler.nearest(labels, limits.median)
        overall = ruler.distances(overall, limits.median, limits.spread)
        beyond = (overall < -limits.below_all) | (overall > limits.above_all)
        rows = np.flatnonzero(beyond)
        labels, centres = labels[rows], centres[rows]
        z = ruler.distances(ruler.nearest(labels, centres), centres, sizes[rows])
        reach = np.where(among(labels, self.values.isolated), 0, limits.unexplained)
        beyond[rows] = z * np.sign(overall[rows]) > reach
        return beyond

    def _outvoted(self, X: Any, labels: Array, centres: Array, sizes: Array) -> Array:
        """One model may misplace an edge, or miss a category, where most explain the label."""
        predictions = np.median([model.predict(X) for model in self.cross_fit.models], axis=0)
        others = self.levels.centres(predictions)
        moved = self.ruler.distances(others, centres, sizes) * np.sign(labels - centres)
        left = self.ruler.distances(labels, others, sizes) * np.sign(labels - centres)
        return (moved > self.limits.even) & (left < self.limits.even)

    def score(self, X: Any, labels: Array, weights: Array | None = None) -> Array:
        return self.scores(X, labels, *self.noise(X, self.cross_fit.out_of_fold(X), weights))

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.levels, self.quantiles, self.spike)
