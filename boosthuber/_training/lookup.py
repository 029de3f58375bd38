"""Tables over the prediction, in which each row finds its entry without a search."""

import numpy as np

from boosthuber._noise.bins import PredictionBins
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled

_DROPPED_BITS = 20  # of a float32; what is left is the sign, the exponent and three more bits
with np.errstate(invalid="ignore"):
    _CELL_MIDDLES = np.nan_to_num(
        ((2 * np.arange(1 << (32 - _DROPPED_BITS), dtype=np.uint32) + 1) << (_DROPPED_BITS - 1))
        .view(np.float32)
        .astype(np.float64)
    )


@compiled
def _cells(values: Array, anchor: np.floating) -> Array:
    cells = np.empty(len(values), np.uint32)
    distances = cells.view(np.float32)
    for i in range(len(values)):
        distances[i] = values[i] - anchor
    for i in range(len(values)):
        cells[i] >>= np.uint32(_DROPPED_BITS)
    return cells


class Lookup:
    """Cells around the median prediction, each about 9% as wide as its distance from it.

    A value's cell is the leading bits of that distance, so one table serves any units and any
    skew. `table` has a row per cell and a column for each array of values by bin.
    """

    def __init__(self, bins: PredictionBins, *by_bin: Array) -> None:
        self._anchor = bins.median
        self.table = np.empty((len(_CELL_MIDDLES), len(by_bin)), np.float32)
        for column, values in zip(self.table.T, by_bin, strict=True):
            column[:] = np.interp(_CELL_MIDDLES, bins.knots - self._anchor, values)

    def cells(self, predictions: Array) -> Array:
        return _cells(np.ascontiguousarray(predictions), predictions.dtype.type(self._anchor))
