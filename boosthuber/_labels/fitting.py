"""Fitting the detector to a sample: the cross-fit, the noise, and the gaps in its tails."""

from typing import NamedTuple

import numpy as np
from sklearn.isotonic import isotonic_regression

from boosthuber._estimation.candidates import for_typical
from boosthuber._estimation.identity import feature_keys, first_copies
from boosthuber._estimation.trainer import Trained, Trees
from boosthuber._labels.bins import PredictionBins
from boosthuber._labels.detector import (
    CrossFit,
    Detector,
    Expected,
    Limits,
    Ruler,
    Spike,
    Weighting,
)
from boosthuber._labels.noise import Levels, Quantiles, Scale, low_amount
from boosthuber._labels.pilot import SIGNIFICANT_SUM, Pilot
from boosthuber._labels.values import Values, spike_of, values_of
from boosthuber._noise.shape import among
from boosthuber._noise.tails import tail_limit
from boosthuber._utilities.arrays import Array
from boosthuber.objectives import AutoRobust

# Penalties on a leaf's sum, for the small models:
_INDICATOR_PENALTY = 0.5  # less than one row, so that a category of a few rows is learned
_PROBABILITY_PENALTY = 3  # rows; a probability must be smooth rather than sharp
_SIZES = 0.5, 30  # in widths; exact hits and wild labels say little about the noise
_QUIETEST = 0.1  # in widths, added before a logarithm
_LEAST_SIZE = 0.05  # of the labels' spread; a miss within it is no evidence, however exact the rest
_ZERO_MARGIN = 0.1  # of the labels' 10% quantile
_SKEWING_WIDTH = 0.3  # on a log scale; narrower noise is about symmetric in label units too
_UNUSUAL_WIDTH = 1.5  # times the median width; the tail test allows for noise that most rows share
_SIGNIFICANT = 4  # standard errors, from which weights are taken to tell the noise
_MOST_GRADES = 100  # distinct labels, up to which a quantile is one of them


class Fit(NamedTuple):
    detector: Detector
    expected: Expected
    """Of the pilot's rows, each by its own fold."""
    used: Array
    """A mask of those that are neither codes nor the spike."""
    first: Trained | None
    """The first fold's model of the label, unless the rows came with what is expected."""

    @property
    def logarithmic(self) -> bool:
        """Whether the models of the label have a log link."""
        return self.first is not None and self.first.trees.link.log

    def calibrated(self, pilot: Pilot, kept: Array) -> Detector:
        """Return the detector with the quantiles of these rows of the pilot."""
        kept = kept & (self.detector.spike is None or pilot.rows.y != self.detector.spike.value)
        kept = kept if kept.any() else self.used
        quantiles = residual_quantiles(pilot, self.detector.levels, self.expected, kept)
        return self.detector._replace(quantiles=quantiles)


class Screened(NamedTuple):
    """What the pilot's labels show before any model of them."""

    values: Values
    spike: Spike | None

    @classmethod
    def of(cls, pilot: Pilot) -> "Screened":
        def chances(mask: Array) -> Array:
            return pilot.small_cross_fit(1.0 * mask, mask | True, _INDICATOR_PENALTY)[1]

        rows, labels = pilot.rows, pilot.rows.y
        values = values_of(labels, first_copies(pilot.folds.units, labels), chances)
        used = ~among(labels, values.codes)
        if (value := spike_of(labels[used], values)) is None:
            return cls(values, None)
        tied = rows._replace(y=1.0 * (labels == value)).take(used)
        return cls(values, Spike(value, pilot.small_model(tied, _PROBABILITY_PENALTY)))

    def modelled(self, labels: Array) -> Array:
        """Return a mask of the labels that are neither codes nor the spike."""
        return ~among(labels, self.values.codes) & (
            self.spike is None or labels != self.spike.value
        )


def fit_detector(
    pilot: Pilot,
    screened: Screened,
    weights: Array | None,
    link: str,
    sampled_share: float,
    scale: Scale | None = None,
) -> Fit:
    """`weights` are the user's own, of the pilot's rows. `scale` is that of their known noise."""
    rows, labels, (values, spike) = pilot.rows, pilot.rows.y, screened
    distinct, used = first_copies(pilot.folds.units, labels), screened.modelled(labels)
    if rows.expected is None:
        recipe, first = pilot.choose(for_typical(rows.take(used), AutoRobust(), link), used)
        models, predictions = pilot.cross_fit(recipe, first.trees, used)
        known, given = np.ones(len(labels)), None
    else:
        first, models, (predictions, known) = None, [], rows.expected.T
        given = scale or Scale(), known[used]
    levels = Levels.fit(labels[used], predictions[used], rows.counts[used], values.step, given)
    cross_fit, expected = with_size_models(pilot, models, predictions, levels, used, known)

    median, spread = _median_and_spread(labels[used], values.step)
    least = _LEAST_SIZE * _median_and_spread(levels.scale.scaled(labels[used]), 0.0)[1]
    widest = max(_SKEWING_WIDTH, _UNUSUAL_WIDTH * np.median(levels.widths_at(*expected)[used]))
    margin = _ZERO_MARGIN * low_amount(labels[used])
    ruler = Ruler(values.step, least, margin, levels.scale, float(widest))
    quantiles, limits = residual_quantiles(pilot, levels, expected, used), Limits(np.inf, np.inf)
    detector = Detector(cross_fit, levels, values, spike, ruler, Weighting(), limits, [], quantiles)

    # Spread each label over its grid interval, or the empty space between two would be a gap.
    dithered = labels + values.step * np.random.default_rng(0).uniform(-0.5, 0.5, len(labels))
    tested = used & distinct
    if weights is not None:
        z = ruler.distances(dithered, *detector.noise(rows.X, expected, None))
        detector = detector._replace(weighting=_weighting(z[tested], weights[tested]))
    noise = detector.noise(rows.X, expected, weights)
    own, unshrunk = (each.distances(dithered, *noise) for each in (ruler, ruler.unshrunk))
    distances = np.array([own, unshrunk, ruler.unshrunk.distances(dithered, median, spread)])
    below, below_all = _limits(-distances[:, tested], limits.unexplained, sampled_share, 0.0)
    spacing = values.menu_spacing(labels[used])
    above, above_all = _limits(distances[:, tested], limits.unexplained, sampled_share, spacing)
    limits = Limits(below, above, median, spread, below_all, above_all)
    return Fit(detector._replace(limits=limits), expected, used, first)


def _limits(
    distances: Array, unexplained: float, share: float, spacing: float
) -> tuple[float, float]:
    own, unshrunk, overall = distances
    end = tail_limit(overall, share, spacing)
    explained = unshrunk[overall > end] < unexplained
    # A group that the features account for is real, and no sign of where the labels end.
    end = np.inf if 2 * explained.sum() > len(explained) else end
    return tail_limit(own, share, spacing), end


def _median_and_spread(values: Array, step: float) -> tuple[float, float]:
    median = float(np.median(values))
    offsets = np.abs(values - median)
    spread = max(float(np.median(offsets)), step / 2) or float(offsets.mean())
    return median, spread or abs(median) or 1.0


def with_size_models(
    pilot: Pilot,
    models: list[Trees],
    predictions: Array,
    levels: Levels,
    used: Array,
    known: Array | float = 1.0,
) -> tuple[CrossFit, Expected]:
    """Learn which rows are hard to predict. Faults ignore the features, so such rows are real."""
    z = levels.standardised(pilot.rows.y, predictions, known)
    logs = np.log(np.abs(z).clip(max=_SIZES[1]) + _SIZES[0])
    size_models, outputs = pilot.small_cross_fit(logs, used, SIGNIFICANT_SUM * logs[used].std())
    order = np.flatnonzero(used)[outputs[used].argsort()]
    bins = PredictionBins(outputs[order], pilot.rows.counts[order])
    # Rising, since a bin whose rows the model thinks harder is not quieter but by chance.
    rising = isotonic_regression(
        np.log(bins.medians(np.abs(z[order])) + _QUIETEST), sample_weight=bins.sizes
    )

    keys, places = np.unique(feature_keys(pilot.rows.X), return_index=True)
    folds = pilot.folds.numbers[places].astype(np.int8)
    cross_fit = CrossFit(
        models,
        size_models,
        bins.knots,
        rising - bins.mean(rising),
        keys[folds > 0],
        folds[folds > 0],
        _narrowing(pilot, models, predictions, used),
        pilot.rows.groups is None and pilot.rows.time is None,
    )
    return cross_fit, Expected(predictions, known * cross_fit.widening(outputs))


def _narrowing(pilot: Pilot, models: list[Trees], unseen: Array, used: Array) -> float:
    """Averaging the models removes the part of their errors on which they disagree."""
    seen_by_two = used & (pilot.folds.numbers > 1)
    if not (models and seen_by_two.any()):
        return 1.0
    X, labels = pilot.rows.take(seen_by_two)[:2]
    difference = np.median(np.abs(models[0].predict(X) - models[1].predict(X)))
    own_part = (difference / (np.median(np.abs(labels - unseen[seen_by_two])) or np.inf)) ** 2 / 2
    return float(np.sqrt(1 - min(own_part, 0.5) * (1 - 1 / len(models))))


def _weighting(z: Array, weights: Array) -> Weighting:
    """A mean of few cases, or a rate on a short exposure, is noisy by nature."""
    lightness, logs = -np.log(weights.astype(np.float64)), np.log(np.abs(z) + _QUIETEST)
    if not lightness.std() * logs.std() > 1e-9:
        return Weighting()
    correlation = np.corrcoef(lightness, logs)[0, 1]
    if correlation * np.sqrt(len(z)) < _SIGNIFICANT:
        return Weighting()
    power = min(correlation * logs.std() / lightness.std(), 1.0)
    light, reference = np.quantile(weights, [0.05, 0.95])
    return Weighting(float(power), float(reference), float(light))


def residual_quantiles(pilot: Pilot, levels: Levels, expected: Expected, rows: Array) -> Quantiles:
    labels, z = pilot.rows.y[rows], levels.standardised(pilot.rows.y, *expected)[rows]
    grid = np.unique(labels)
    grid = grid if len(grid) <= min(_MOST_GRADES, len(labels) / 5) else grid[:0]
    return Quantiles.fit(z, labels, expected.predictions[rows], pilot.rows.counts[rows], grid)
