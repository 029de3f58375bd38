"""What is to be predicted (the typical label, the mean or a quantile), and how it is measured."""

from functools import partial
from typing import NamedTuple

import numpy as np

from boosthuber._estimation.candidates import mean_recipes, spread_of
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import TWEEDIE_POWER
from boosthuber._estimation.trainer import Validation
from boosthuber._formulas.errors import PERCENT, absolute_or_less, deviance, pinball, squared
from boosthuber._utilities.arrays import Array

ON_ALL = "_all"  # after a figure's name: on all test labels, those with a named fault too
TITLES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "deviance": "deviance",
    "total": "total",
    "pinball": "pinball loss",
    "coverage": "coverage",
}


class Goal(NamedTuple):
    name: str | float
    """A number is the level of a quantile."""
    amounts: bool
    """Whether no good label is negative, so that logarithms and totals apply."""
    tweedie: bool
    """Whether the deviance is Tweedie's and not squared error: for amounts that vary widely."""

    @classmethod
    def of(cls, name: str | float, good: Data, amounts: bool) -> "Goal":
        recipes = mean_recipes(good, "auto", signed=not amounts)
        return cls(name, amounts, tweedie=any(recipe.exponentiates for recipe in recipes))

    @property
    def figures(self) -> tuple[str, str]:
        """The error that ranks the contenders, and the figure that is shown beside it."""
        if isinstance(self.name, float):
            return "pinball", "coverage"
        return ("deviance", "total") if self.name == "mean" else ("mae", "rmse")

    @property
    def error(self) -> str:
        return self.figures[0]

    def validation(self, rows: Data) -> Validation:
        """Return what every contender stops on."""
        spread = spread_of(rows)
        if isinstance(self.name, float):
            return Validation(rows, partial(pinball, share=self.name, spread=spread))
        if self.name == "typical":
            return Validation(rows, partial(absolute_or_less, spread=spread))
        if not self.tweedie:
            return Validation(rows, partial(squared, spread=spread))
        rows = rows._replace(y=rows.y.clip(min=0))
        return Validation(rows, partial(deviance, mean=_mean(rows), power=TWEEDIE_POWER))

    def measure(self, test: Data, predictions: Array) -> dict[str, float]:
        """Return the weighted figures in the labels' units. A model that broke gets infinity."""
        mean = partial(np.average, weights=test.weights)
        with np.errstate(all="ignore"):
            misses = predictions - test.y
            figures = {"mae": mean(np.abs(misses)), "rmse": np.sqrt(mean(misses**2))}
            if isinstance(self.name, float):
                figures["pinball"] = mean(pinball(test.y, predictions, self.name, PERCENT))
                figures["coverage"] = mean(misses >= 0)
            if self.name == "mean":
                figures["deviance"] = mean(misses**2)
                figures["total"] = mean(predictions) / mean(test.y)
                if self.tweedie:
                    validation = self.validation(test)
                    unit = _mean(validation.rows) ** (2 - TWEEDIE_POWER) / PERCENT
                    figures["deviance"] = unit * validation.score(predictions)
        return {name: np.inf if np.isnan(x) else float(x) for name, x in figures.items()}


def _mean(rows: Data) -> float:
    return float(np.average(rows.y, weights=rows.weights)) or 1.0
