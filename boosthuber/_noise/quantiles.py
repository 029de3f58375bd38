"""The good labels' quantiles: those of their standardised residuals, by level of the prediction."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from boosthuber._noise import settings
from boosthuber._noise.good import GoodLabels
from boosthuber._utilities.arrays import Array

_SHARES = ndtr(np.linspace(-3.5, 3.5, 141))  # dense in the tails, where quantiles change fastest


class NoiseQuantiles(NamedTuple):
    knots: Array
    table: Array
    """A row for each knot, and a column for each of `_SHARES`."""
    lowest: float
    highest: float
    """Of the good labels. No quantile passes them, which respects a floor or a cap."""

    @classmethod
    def fit(
        cls, good: GoodLabels, labels: Array, predictions: Array, widening: Array, counts: Array
    ) -> "NoiseQuantiles":
        """Fit on good rows only."""
        distances = good.family.scaled(labels) - good.family.scaled(good.centres(predictions))
        z = distances / good.widths_at(predictions, widening)
        parts = min(max(len(z) // settings.QUANTILE_PART_ROWS, 1), settings.QUANTILE_PARTS)
        edges = np.quantile(predictions, np.arange(1, parts) / parts)
        part_of_row = edges.searchsorted(predictions)
        knots, table = [], []
        for part in np.unique(part_of_row):
            rows = np.flatnonzero(part_of_row == part)
            rows = rows[z[rows].argsort()]
            below = (counts[rows].cumsum() - counts[rows] / 2) / counts[rows].sum()
            knots.append(np.median(predictions[rows]))
            table.append(np.interp(_SHARES, below, z[rows]))
        return cls(np.array(knots), np.array(table), float(labels.min()), float(labels.max()))

    def at(
        self, share: Array | float, good: GoodLabels, predictions: Array, widening: Array
    ) -> Array:
        z = np.zeros(len(predictions))
        for row, only_this in zip(self.table, np.eye(len(self.knots)), strict=True):
            z += np.interp(predictions, self.knots, only_this) * np.interp(share, _SHARES, row)
        scaled = good.family.scaled(good.centres(predictions))
        labels = good.family.unscaled(scaled + z * good.widths_at(predictions, widening))
        return labels.clip(self.lowest, self.highest)
