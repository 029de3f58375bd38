"""A scale for each row, which follows the residuals of the leaves that it falls in.

So it is as local as the trees are. A real group that lies far off gets long steps as soon as it is
the majority of a leaf, as under the medians of built-in L1. Scattered outliers never are.
"""

import math

import numpy as np

from boosthuber._noise.labels import LabelSummary
from boosthuber._training.leaves import Leaves
from boosthuber._training.probe import Probe
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled

_RANGE = 1e-30, 1e28  # leaves the formulas room in float32
_FIRST_FLOOR, _FLOOR_LASTS = 0.003, 2  # of the spread, and summed learning rates
_LEAST_FLOOR = 1e-6  # of the spread; float32 resolves no less
_QUIETEST = 0.3  # of the scales' root mean square: with less, a row is pushed about by the others


def collapse_floor(labels: LabelSummary, progress: float) -> float:
    """Return the least scale: enough for a tree to show its leaves at first, then next to none."""
    return labels.spread * max(_FIRST_FLOOR * math.exp(-progress / _FLOOR_LASTS), _LEAST_FLOOR)


class RowScales:
    def __init__(self, probe: Probe) -> None:
        self._probe, self._updates = probe, 0
        self.values = self.sampled = np.empty(0, np.float32)
        self.typical = 0.0
        """The median of what they last followed."""

    @property
    def least(self) -> float:
        """The scale with which even the quietest row must pull."""
        counts, squares = self._probe.counts, np.square(self.sampled, dtype=np.float64)
        return _QUIETEST * math.sqrt((counts * squares).sum() / counts.sum())

    def follow_residuals(
        self, leaves: Leaves, r: Array, weights: Array, floor: float, in_leaves: Array | None = None
    ) -> None:
        """Follow each leaf's median absolute residual, for which `in_leaves` may be the weights."""
        sizes = np.abs(r)
        self.typical = max(leaves.overall(sizes, weights), floor)
        by_leaf = leaves.quantiles(sizes, weights if in_leaves is None else in_leaves)
        self.follow(leaves, by_leaf, self.typical, floor)

    def follow(self, leaves: Leaves, by_leaf: Array, usual: float, floor: float) -> None:
        """Move half the way to the leaf's value, on a log scale. A small leaf can only lower it.

        The first tree's leaves set the scales wholly, since nothing local is known before.
        """
        floor = min(max(floor, _RANGE[0]), _RANGE[1])
        usual, by_leaf = min(max(usual, floor), _RANGE[1]), by_leaf.clip(floor, _RANGE[1])
        if self._updates:
            wanted = np.where(leaves.large, by_leaf, -np.maximum(by_leaf, usual))
            _follow(self.values, leaves.keys, leaves.table(wanted, -usual), self._updates == 1)
        else:
            self.values = np.full(len(leaves.keys), by_leaf[0], np.float32)
        self.sampled, self._updates = self._probe.sample.take(self.values), self._updates + 1


@compiled
def _follow(scales: Array, keys: Array, table: Array, wholly: bool) -> None:
    """A negative entry stands for an upper limit."""
    for i in range(len(scales)):
        wanted = table[keys[i]]
        wanted = wanted if wanted > 0 else min(-wanted, scales[i])
        scales[i] = wanted if wholly else np.sqrt(scales[i]) * np.sqrt(wanted)
