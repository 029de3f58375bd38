"""The last tree's leaves. A booster does not tell them, but rows of one leaf move alike."""

import numpy as np

from boosthuber._training.learning_rate import Positions, moved
from boosthuber._training.probe import Probe
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled
from boosthuber._utilities.quantiles import run_quantiles

KEYS = 1 << 16  # a move's leading bits, less the first two of its exponent
_DROPPED_BITS = 14  # of a float32: moves within 0.2% agree, whatever their rounding
_FEWEST_ROWS = 8  # in a smaller leaf, wrong labels are often the majority by chance
_FEWEST_SAMPLED = 4  # the same, where the probe is a sample of a larger table


class Leaves:
    """`keys` names every row's leaf. All else is of the sampled rows, and the leaves among them."""

    def __init__(self, keys: Array, probe: Probe) -> None:
        self.keys, sampled = keys, probe.sample.take(keys)
        self._order = sampled.argsort(kind="stable")
        ordered = sampled.take(self._order)
        self._bounds = np.flatnonzero(np.concatenate([[1], ordered[1:] != ordered[:-1], [1]]))
        self._sampled_keys, self._sampled = ordered.take(self._bounds[:-1]), sampled
        self.sizes = np.add.reduceat(probe.counts.take(self._order), self._bounds[:-1])
        fewest = max(_FEWEST_ROWS * probe.sample.share, _FEWEST_SAMPLED)
        self.large = (self.sizes >= fewest) | (len(self.sizes) == 1)

    @classmethod
    def one(cls, rows: int, probe: Probe) -> "Leaves":
        return cls(np.zeros(rows, np.uint16), probe)

    @classmethod
    def since(cls, before: Positions, predictions: Array, probe: Probe) -> "Leaves":
        return cls(_keys(before.values, np.ascontiguousarray(predictions), before.centre), probe)

    def quantiles(self, values: Array, weights: Array, share: float = 0.5) -> Array:
        values, weights = values.take(self._order), weights.take(self._order)
        return run_quantiles(values, weights, self._bounds, share)

    @staticmethod
    def overall(values: Array, weights: Array) -> float:
        """Return the median over all leaves."""
        return float(run_quantiles(values, weights, np.array([0, len(values)]), 0.5)[0])

    def table(self, by_leaf: Array, elsewhere: float) -> Array:
        """Return the values by key."""
        table = np.full(KEYS, elsewhere, np.float32)
        table[self._sampled_keys] = by_leaf
        return table

    def centred(self, values: Array, weights: Array) -> Array:
        """Return the values less their leaf's median."""
        return values - self.table(self.quantiles(values, weights), 0).take(self._sampled)


@compiled
def _keys(before: Array, predictions: Array, centre: float) -> Array:
    keys = np.empty(len(before), np.uint16)
    for i in range(len(keys)):
        bits = np.float32(moved(predictions[i], centre, before[i])).view(np.uint32)
        keys[i] = (bits >> _DROPPED_BITS) & (KEYS // 2 - 1) | (bits >> 31) * (KEYS // 2)
    return keys
