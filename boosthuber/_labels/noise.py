"""Where a row's good labels lie: their centre, the size of their noise, and their quantiles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from boosthuber._labels.bins import PredictionBins
from boosthuber._utilities.arrays import Array, hypot
from boosthuber._utilities.quantiles import NORMAL_MAD

_SIGNED = 0.01  # share of negative labels from which they are taken to be real
_PILED_AT_ZERO = 0.02  # of the median; a 10% quantile below it shows labels that crowd toward 0
_BIAS_PRIOR_ROWS = 50  # of no bias, since the median of a small bin is mostly chance
_CLIPPED_AT = 10  # medians, for a mean that faults cannot carry off
_CENTRAL = 30  # sizes, within which rows decide between the two scales
_LEAST_OF_KNOWN = 0.7  # of a known noise, which allows for the few rows that miss if most hit
_PART_ROWS, _MOST_PARTS = 400, 5  # for the quantiles to follow the prediction


def low_amount(labels: Array) -> float:
    """Return the 10% quantile of labels that are amounts, or 0 if they are at home near zero."""
    positive = labels[labels > 0]
    if not len(positive) or np.mean(labels < 0) > _SIGNED:
        return 0.0
    low, median = np.quantile(positive, [0.1, 0.5])
    return float(low) if low > _PILED_AT_ZERO * median else 0.0


_QUIETEST_BIN = 0.08  # of the average width, since a bin that the trees have memorised has none
_WIDTH_PRIOR_ROWS = 10  # a bin of this many rows keeps half the average width: its own is uncertain


class Scale(NamedTuple):
    """asinh(y / bend), a logarithm well above `bend`."""

    bend: float = 0.0
    """0 leaves the labels on their own scale."""

    @classmethod
    def like_a_log(cls, labels: Array) -> "Scale":
        """Return the one that bends below most amounts, or at the usual size of other labels."""
        sizes = np.abs(labels[labels != 0])
        return cls(float(low_amount(labels) / 2 or (np.median(sizes) if len(sizes) else 0.0)))

    def scaled(self, values: Array) -> Array:
        return np.arcsinh(values / self.bend) if self.bend else values

    def unscaled(self, values: Array) -> Array:
        return self.bend * np.sinh(values.clip(-340, 340)) if self.bend else values

    def units(self, values: Array) -> Array | float:
        """Return how many label units one unit of the scale spans at these values."""
        return hypot(values, self.bend) if self.bend else 1.0


def _widths(bins: PredictionBins, sizes: Array) -> Array:
    """Return each bin's median size, steadied by a mean: between two modes a median jumps."""
    medians, prior = bins.medians(sizes), _WIDTH_PRIOR_ROWS / (_WIDTH_PRIOR_ROWS + bins.sizes)
    medians = np.maximum(medians, np.maximum(prior, _QUIETEST_BIN) * bins.mean(medians))
    means = bins.means(np.minimum(sizes, _CLIPPED_AT * bins.at_rows(medians)))
    return np.maximum(medians, means * bins.mean(medians) / (bins.mean(means) or 1))


class Levels(NamedTuple):
    """Bias and width by the level of the prediction. Between the knots they are linear."""

    scale: Scale
    knots: Array
    biases: Array
    """The median of label minus prediction."""
    widths: Array
    """The median absolute residual on the scale."""
    least: float
    """In label units: ties on a grid would shrink the noise to nothing."""

    @classmethod
    def fit(
        cls,
        labels: Array,
        predictions: Array,
        counts: Array,
        step: float,
        known: tuple[Scale, Array] | None = None,
    ) -> "Levels":
        """Fit on y and on asinh(y / bend), and return the likelier.

        If a scale and each row's standard deviation on it are `known`, widths are in units of that.
        """
        order = predictions.argsort()
        bins, labels = PredictionBins(predictions[order], counts[order]), labels[order]
        biases = (
            bins.medians(labels - bins.predictions) * bins.sizes / (bins.sizes + _BIAS_PRIOR_ROWS)
        )
        centres = bins.predictions + bins.at_rows(biases)
        least = max(step / 2, 1e-6 * float(np.median(np.abs(labels - bins.median))), 1e-150)
        if known is not None:
            scale, deviations = known
            residuals = np.abs(scale.scaled(labels) - scale.scaled(centres)) / deviations[order]
            widths = _widths(bins, residuals).clip(min=_LEAST_OF_KNOWN * NORMAL_MAD)
            return cls(scale, bins.knots, biases, widths, least)
        fits, distances, noises = [], [], []
        for scale in (Scale(), Scale.like_a_log(labels)):
            residuals = np.abs(scale.scaled(labels) - scale.scaled(centres))
            fits.append(cls(scale, bins.knots, biases, _widths(bins, residuals), least))
            widths = fits[-1].widths_at(bins.predictions, 1.0)
            distances.append(residuals / widths)
            noises.append(widths * scale.units(labels))
        central = np.max(distances, axis=0) < _CENTRAL
        # Student's t with 4 degrees of freedom, whose median size is 0.74.
        losses = np.log(np.array(noises)[:, central])
        losses += 2.5 * np.log1p((0.74 * np.array(distances)[:, central]) ** 2 / 4)
        return fits[int((losses * bins.counts[central]).sum(axis=1).argmin())]

    def centres(self, predictions: Array) -> Array:
        return predictions + np.interp(predictions, self.knots, self.biases)

    def widths_at(self, predictions: Array, widening: Array | float) -> Array:
        widths = np.interp(predictions, self.knots, self.widths) * widening
        return np.maximum(widths, self.least / self.scale.units(self.centres(predictions)))

    def standardised(self, labels: Array, predictions: Array, widening: Array | float) -> Array:
        residuals = self.scale.scaled(labels) - self.scale.scaled(self.centres(predictions))
        return residuals / self.widths_at(predictions, widening)

    def labels_at(self, z: Array, predictions: Array, widening: Array | float) -> Array:
        """The inverse of `standardised`."""
        centres = self.scale.scaled(self.centres(predictions))
        return self.scale.unscaled(centres + z * self.widths_at(predictions, widening))


class Quantiles(NamedTuple):
    """Those of the standardised residuals, by the level of the prediction."""

    knots: Array
    shares: Array
    table: Array
    """A row for each knot, and a column for each share."""
    lowest: float
    highest: float
    """No quantile passes them."""
    grid: Array
    """If the labels take few values, all of them, to round quantiles to; or else empty."""

    @classmethod
    def fit(
        cls, z: Array, labels: Array, predictions: Array, counts: Array, grid: Array
    ) -> "Quantiles":
        shares = ndtr(np.linspace(-3.5, 3.5, 141))  # dense in the tails, which change fastest
        parts = min(max(len(z) // _PART_ROWS, 1), _MOST_PARTS)
        part_of_row = np.quantile(predictions, np.arange(1, parts) / parts).searchsorted(
            predictions
        )
        knots, table = [], []
        for part in np.unique(part_of_row):
            rows = np.flatnonzero(part_of_row == part)
            rows = rows[z[rows].argsort()]
            below = (counts[rows].cumsum() - counts[rows] / 2) / counts[rows].sum()
            knots.append(np.median(predictions[rows]))
            table.append(np.interp(shares, below, z[rows]))
        ends = float(labels.min()), float(labels.max())
        return cls(np.array(knots), shares, np.array(table), *ends, grid)

    def _blended(self, by_knot: Iterable[Array], predictions: Array) -> Array:
        weights = (np.interp(predictions, self.knots, one) for one in np.eye(len(self.knots)))
        return np.asarray(sum(w * values for w, values in zip(weights, by_knot, strict=True)))

    def shares_below(self, z: Array, predictions: Array) -> Array:
        return self._blended((np.interp(z, row, self.shares) for row in self.table), predictions)

    def at(
        self, share: Array | float, levels: Levels, predictions: Array, widening: Array
    ) -> Array:
        z = self._blended((np.interp(share, self.shares, row) for row in self.table), predictions)
        labels = levels.labels_at(z, predictions, widening).clip(self.lowest, self.highest)
        if not len(grid := self.grid):
            return labels
        nearest = grid[(grid[1:] / 2 + grid[:-1] / 2).searchsorted(labels)]
        return np.where((grid[0] <= labels) & (labels <= grid[-1]), nearest, labels)
