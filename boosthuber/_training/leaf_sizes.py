"""Leaves large enough to outvote bad labels or show a quantile, in a booster that allows one row.

XGBoost's `min_child_weight` and `reg_lambda` are in units of the Hessian, so shrinking gradient and
Hessian alike makes its leaves larger. That must not come on top of limits that the user has set,
which an objective is not told. But no leaf is smaller than they allow, so the trees show them.
"""

import math

import numpy as np

from boosthuber._training.probe import Probe

_DEFAULT_LEAF = 4  # rows; a smallest leaf of this size shows that the user has set no limit
_SMALL_TABLE_LEAVES = 60  # but a small table must keep room for this many leaves
_TINY_TABLE_FACTOR = 2.1  # on the Hessian, so that in a table of a few rows each can have a leaf


class LeafSizes:
    def __init__(self) -> None:
        self._factor = 1.0
        self._lightest = math.inf  # the least Hessian that a leaf has had, about

    def update(self, probe: Probe, leaf_rows: float, mean_hessian: float) -> float:
        """Take in the last tree, and return this round's factor for gradient and Hessian."""
        if math.isnan(leaf_rows):
            return 1.0
        rows = probe.sample.size / probe.sample.share
        wanted = min(leaf_rows, rows / _SMALL_TABLE_LEAVES)
        if wanted <= 1:
            self._factor = min(1 / wanted, _TINY_TABLE_FACTOR)
            return self._factor
        in_doubt = self._lightest > _DEFAULT_LEAF >= 1 / probe.sample.share / wanted
        if in_doubt:
            smallest = float(np.min(probe.leaf_sizes())) / probe.sample.share
            self._lightest = min(self._lightest, smallest * self._factor)
        self._factor = min(1.0, max(self._lightest / _DEFAULT_LEAF, 1) / wanted / mean_hessian)
        return self._factor
