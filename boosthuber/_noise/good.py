"""The density of good labels: a two-sided Student t on the scale on which their noise is even."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from boosthuber._noise import settings
from boosthuber._noise.bins import PredictionBins
from boosthuber._utilities.arrays import Array, hypot

_LARGEST = 1e150  # whose square float64 holds


class Scale(NamedTuple):
    """asinh(y / bend), a logarithm well above `bend`."""

    bend: float = 0.0
    """0 leaves the labels on their own scale."""

    def scaled(self, values: Array) -> Array:
        return np.arcsinh(values / self.bend) if self.bend else values

    def unscaled(self, values: Array) -> Array:
        return self.bend * np.sinh(values.clip(-340, 340)) if self.bend else values

    def units(self, values: Array) -> Array | float:
        """Return how many label units one unit of the scale spans at these values."""
        return hypot(values, self.bend) if self.bend else 1.0


class Family(NamedTuple):
    """A shape of noise."""

    degrees: float
    skewed: bool
    scale: Scale = Scale()


def families_for(labels: Array, counts: Array) -> list[Family]:
    families = [Family(settings.LIGHT_TAIL, False), Family(settings.HEAVY_TAIL, True)]
    if labels.any() and settings.LOG_BEND:
        sizes = np.abs(labels[labels != 0])
        order = sizes.argsort()
        below = counts[labels != 0][order].cumsum()
        low, median = sizes[order[below.searchsorted(below[-1] / np.array([10, 2]), "right")]]
        # Labels of both signs are real near zero, so the scale must stay linear further out.
        signed = counts[labels < 0].sum() > settings.END_SHARE * counts.sum()
        bend = median if signed else settings.LOG_BEND * low
        families.append(Family(settings.LOG_TAIL, True, Scale(float(bend))))
    return families


class GoodLabels(NamedTuple):
    """Between the knots, bias and width are linear in the prediction."""

    family: Family
    step: float
    knots: Array
    biases: Array
    """The median of label minus prediction."""
    widths: Array
    """Of the t, on the family's scale."""
    skew: float
    """The width is 1 + skew times as large above the centre, and 1 - skew times below it."""

    def centres(self, predictions: Array) -> Array:
        return predictions + np.interp(predictions, self.knots, self.biases)

    def widths_at(self, predictions: Array) -> Array:
        return np.interp(predictions, self.knots, self.widths)

    def _sided(self, widths: Array, side: Array) -> Array:
        return widths * (1 + self.skew * np.sign(side)) if self.skew else widths

    def standardised(self, labels: Array, centres: Array, widths: Array) -> Array:
        """Return each label's distance in widths. One on a grid stands for its whole interval."""
        if self.step:
            labels = labels - (labels - centres).clip(-self.step / 2, self.step / 2)
        distances = self.family.scale.scaled(labels) - self.family.scale.scaled(centres)
        return (distances / self._sided(widths, distances)).clip(-_LARGEST, _LARGEST)

    def labels_at(self, z: Array, centres: Array, widths: Array) -> Array:
        """The inverse of `standardised`."""
        scaled = self.family.scale.scaled(centres) + z * self._sided(widths, z)
        return self.family.scale.unscaled(scaled) + np.sign(z) * self.step / 2

    def noise(self, labels: Array, z: Array, widths: Array) -> Array:
        """Return the width in label units, at each label."""
        return self._sided(widths, z) * self.family.scale.units(labels)

    def log_density(self, z: Array) -> Array:
        nu = self.family.degrees
        peak = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu * math.pi) / 2
        return peak - (nu + 1) / 2 * np.log(1 + z * z / nu)


def robust_widths(bins: PredictionBins, sizes: Array, trust: Array | float) -> Array:
    """Return each bin's median size, but not so small by chance that it condemns real labels."""
    medians = bins.medians(sizes, trust)
    prior = settings.BIN_PRIOR_ROWS / (settings.BIN_PRIOR_ROWS + bins.sizes)
    return np.maximum(medians, np.maximum(prior, settings.QUIETEST_BIN) * bins.mean(medians))


def fit_good(
    family: Family,
    step: float,
    bins: PredictionBins,
    labels: Array,
    trust: Array,
    least: float,
) -> GoodLabels:
    """Rows count by their `trust`. No width is less than `least` label units."""
    trust = bins.believed(trust)
    biases = bins.medians(labels - bins.predictions, trust)
    distances = family.scale.scaled(labels) - family.scale.scaled(
        bins.predictions + bins.at_rows(biases)
    )
    widths = robust_widths(bins, np.abs(distances), trust) / stdtrit(family.degrees, 0.75)
    least = max(least, settings.GRID_WIDTH * step)
    widths = np.maximum(widths, least / family.scale.units(bins.knots + biases))
    skew = 0.0
    if family.skewed:
        skew = skew_of(distances / bins.at_rows(widths), bins.counts * trust, settings.SIDE_REACH)
    return GoodLabels(family, step, bins.knots, biases, widths, skew)


def skew_of(z: Array, weights: Array, reach: float) -> float:
    """Return how much more the rows reach above 0 than below it, from -1 to 1."""
    z = z.clip(-reach, reach)
    return float(z @ weights / (np.abs(z) @ weights + 2 * settings.SIDE_PRIOR_ROWS))
