"""Statistics that vary with the level of the prediction, and their fast look-up per row."""

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled
from boosthuber._utilities.quantiles import grouped_quantiles

_DROPPED_BITS = 19  # of a float32; what is left is the sign, the exponent and four more bits
with np.errstate(invalid="ignore"):
    _CELL_MIDDLES = np.nan_to_num(
        ((2 * np.arange(1 << (32 - _DROPPED_BITS), dtype=np.uint32) + 1) << (_DROPPED_BITS - 1))
        .view(np.float32)
        .astype(np.float64)
    )

_EQUAL_COUNTS, _EQUAL_WIDTHS = 8, 12  # the most groups of either kind
_ROWS_PER_GROUP, _ROWS_AT_AN_END = 100, 12


@compiled
def _cells(values: Array, anchor: np.floating) -> Array:
    cells = np.empty(len(values), np.uint32)
    distances = cells.view(np.float32)
    for i in range(len(values)):
        distances[i] = values[i] - anchor
    for i in range(len(values)):
        cells[i] >>= np.uint32(_DROPPED_BITS)
    return cells


class Grid:
    """Cells around an anchor, each about 4% as wide as its distance from the anchor.

    A value's cell is the leading bits of that distance, so one table serves any units and any
    skew, and a look-up costs far less than a search.
    """

    def __init__(self, anchor: float) -> None:
        self._anchor = anchor

    def cells(self, values: Array) -> Array:
        return _cells(np.ascontiguousarray(values), values.dtype.type(self._anchor))

    def interpolate(self, knots: Array, values: Array) -> Array:
        """Return the table that is linear between the knots and constant outside them."""
        return np.interp(_CELL_MIDDLES, knots - self._anchor, values).astype(np.float32)

    def bins(self, edges: Array) -> Array:
        """Return the table that gives the number of `edges` at or below each cell."""
        return (edges - self._anchor).searchsorted(_CELL_MIDDLES, side="right")


class PredictionBins:
    """Sampled rows in groups of similar predictions.

    The groups are narrow at both ends, where a few real rows may lie far from all the others.
    """

    def __init__(self, predictions: Array, counts: Array) -> None:
        self._counts = counts
        self._order = predictions.argsort()
        self._sorted = predictions.take(self._order).astype(np.float64)
        self._below = np.concatenate([[0], counts.take(self._order).cumsum()])
        cuts = self._cuts()
        self.groups = self._codes(cuts)
        bounds = self._below[[0, *cuts, len(predictions)]]
        self.knots = self._value_at((bounds[:-1] + bounds[1:]) / 2)
        self.grid = Grid(float(self._value_at(self._below[-1] / 2)))

    def _value_at(self, count: Array) -> Array:
        return self._sorted.take(self._below.searchsorted(count) - 1, mode="clip")

    def _codes(self, cuts: list[int] | Array) -> Array:
        codes = np.empty(len(self._order), np.uint8)
        sizes = np.diff([0, *cuts, len(codes)])
        codes[self._order] = np.arange(len(sizes), dtype=np.uint8).repeat(sizes)
        return codes

    def _cuts(self) -> list[int]:
        """Return where groups begin: at equal counts and at equal widths, never inside a tie."""
        total, low, high = self._below[-1], self._sorted[0], self._sorted[-1]
        parts = int(min(max(total // _ROWS_PER_GROUP, 1), _EQUAL_COUNTS))
        by_count = self._value_at(total * np.arange(1, parts) / parts)
        by_width = low + (high - low) * np.arange(1, _EQUAL_WIDTHS) / _EQUAL_WIDTHS
        candidates = self._sorted.searchsorted(np.sort(np.concatenate([by_count, by_width])))
        cuts, last = [], 0.0
        for cut, below in zip(candidates.tolist(), self._below[candidates].tolist(), strict=True):
            at_an_end = not 0.1 * total <= below <= 0.9 * total
            fewest = _ROWS_AT_AN_END if at_an_end else max(_ROWS_AT_AN_END, total / parts / 2)
            if below - last >= fewest and total - below >= _ROWS_AT_AN_END:
                cuts.append(cut)
                last = below
        return cuts

    def equal_parts(self, parts: int) -> Array:
        """Return each row's code among `parts` groups of about equal size. Ties stay together."""
        edges = self._value_at(self._below[-1] * np.arange(1, parts) / parts)
        return self._codes(self._sorted.searchsorted(edges))

    def quantiles(self, values: Array, share: float, factors: Array | float = 1.0) -> Array:
        """Return each group's quantile of `values`, with the rows' counts times `factors`."""
        return grouped_quantiles(values, self.groups, share, self._counts * factors)

    def table(self, values: Array) -> Array:
        """Return the look-up table, over `grid`, for one value per group."""
        return self.grid.interpolate(self.knots, values)


class Refresh:
    """When to take slow statistics anew: every round at first, then at lengthening intervals."""

    def __init__(self) -> None:
        self._round = self._next = 0

    def due(self) -> bool:
        due = self._round >= self._next
        if due:
            self._next = self._round + min(1 + self._round // 6, 10)
        self._round += 1
        return due
