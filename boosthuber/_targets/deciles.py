"""Which rows risk falling low, and which high, as a holiday does: for conformalised quantiles.

The latest rows hold too few seasons to learn that, so it is learned from the final model's own
residuals at all times, and the latest rows only calibrate it.
"""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas.links import Link
from boosthuber._labels.detector import Expected
from boosthuber._labels.noise import Levels
from boosthuber._labels.pilot import Pilot
from boosthuber._utilities.arrays import Array

_PENALTY = 3.0  # rows too many beyond a decile, before a leaf moves
_USUAL, _NARROWEST = 1.9, 0.5  # half the distance between the deciles, in median residuals


class Deciles(NamedTuple):
    low: Trees
    high: Trees
    levels: Levels
    """In whose widths they are."""

    @classmethod
    def fit(
        cls, pilot: Pilot, rows: Data, predictions: Array, levels: Levels, step: float
    ) -> "Deciles":
        z = Levels.fit(rows.y, predictions, rows.counts, step).standardised(rows.y, predictions, 1)

        def decile(level: float) -> Trees:
            recipe = Recipe(BuiltIn("quantile", level), Link(centre=float(np.quantile(z, level))))
            return pilot.small_trees(recipe, rows._replace(y=z), _PENALTY)

        return cls(decile(0.1), decile(0.9), levels)

    def of_new_rows(self, X: Any, predictions: Array) -> Expected:
        low, high = self.low.predict(X), self.high.predict(X)
        centres = self.levels.labels_at((low + high) / 2, predictions, 1.0)
        return Expected(centres, np.maximum((high - low) / 2, _NARROWEST) / _USUAL)
