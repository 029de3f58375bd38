"""Rows in bins of similar predictions, for statistics that vary with the prediction."""

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import run_quantiles

_EQUAL_COUNT_BINS, _EQUAL_WIDTH_BINS = 8, 12  # the first follow the bulk, the second the ends
_ROWS_PER_BIN = 100  # for a median within about a tenth of the noise
_ROWS_AT_AN_END = 12  # few, since a small real group may lie far from all others
_END_SHARE = 0.1  # of the rows on either side, among which bins may be that small


class PredictionBins:
    """The bins are narrow at both ends, where a few real rows may lie far from all the others.

    `predictions` must be ascending, and every other array of rows must be in the same order.
    """

    def __init__(self, predictions: Array, counts: Array) -> None:
        self.predictions, self.counts = predictions, counts
        self._below = np.concatenate([[0], counts.cumsum()])
        self.total = float(self._below[-1])
        self._bounds = np.array([0, *self._cuts(), len(predictions)])
        below = self._below[self._bounds]
        self.sizes = below[1:] - below[:-1]
        self.knots = self._value_at((below[:-1] + below[1:]) / 2)
        self.median = float(self._value_at(np.array(self.total / 2)))

    def _value_at(self, count: Array) -> Array:
        return self.predictions.take(self._below.searchsorted(count) - 1, mode="clip")

    def _cuts(self) -> list[int]:
        """Return where bins begin: at equal counts and at equal widths, never inside a tie."""
        total, low, high = self.total, self.predictions[0], self.predictions[-1]
        parts = int(min(max(total // _ROWS_PER_BIN, 1), _EQUAL_COUNT_BINS))
        by_count = self._value_at(total * np.arange(1, parts) / parts)
        widths = _EQUAL_WIDTH_BINS
        by_width = low + (high - low) * np.arange(1, widths) / widths
        candidates = self.predictions.searchsorted(np.sort(np.concatenate([by_count, by_width])))
        cuts, last, fewest = [], 0.0, _ROWS_AT_AN_END
        for cut, below in zip(candidates.tolist(), self._below[candidates].tolist(), strict=True):
            at_an_end = min(below, total - below) < _END_SHARE * total
            needed = fewest if at_an_end else max(fewest, total / parts / 2)
            if below - last >= needed and total - below >= fewest:
                cuts.append(cut)
                last = below
        return cuts

    def medians(self, values: Array) -> Array:
        return run_quantiles(values, self.counts, self._bounds, 0.5)

    def means(self, values: Array) -> Array:
        return np.add.reduceat(self.counts * values, self._bounds[:-1]) / self.sizes

    def mean(self, by_bin: Array) -> float:
        return float(self.sizes @ by_bin / self.total)

    def at_rows(self, by_bin: Array) -> Array:
        """Interpolate one value per bin to the rows."""
        return np.interp(self.predictions, self.knots, by_bin)
