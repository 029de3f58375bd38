"""Opening the pickles of 0.1.0, which name private modules and classes that are gone.

Importing the package registers those modules, with stand-ins that only hold the stored data.
"""

import math
import sys
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from boosthuber._formulas.links import Link
from boosthuber._utilities.arrays import Array


class _Attributes:
    """Takes on whatever attributes were stored."""


class _Fields(tuple[Any, ...]):
    """A named tuple without the names."""

    def __new__(cls, *fields: Any) -> "_Fields":
        return super().__new__(cls, fields)


class _Scaling(_Fields):
    def scaled(self, labels: Array) -> Array:
        """The lazy `outliers_` of a model from a cluster calls this, and `_Suspects.log_odds`."""
        return Link(centre=self[0], unit=self[1]).raw(labels)


class _Suspects(_Attributes):
    def log_odds(self, labels: Array, predictions: Array) -> Array:
        return self.as_judge(None).scores(labels, predictions)

    def as_judge(self, trees: Any) -> "FirstJudge":
        stored, bad = vars(self), vars(vars(self)["_bad"])
        odds = np.maximum(bad["_shares"], 1e-6) / (1 - bad["share"])
        return FirstJudge(
            trees,
            stored["_tied"],
            stored["_knots"],
            stored["_widened"],
            [list(stored["_below"]), list(stored["_above"])],
            bad["widths"],
            odds.astype(np.float32)[bad["_bin_of_cell"]],
        )


class _LightGBM:
    @staticmethod
    def predict() -> str:
        """Its partial holds the wrapper and the rounds. Calling it now tells the library."""
        return "lightgbm"


class _XGBoost:
    @staticmethod
    def predict() -> str:
        return "xgboost"


def _regressor(name: str) -> Any:
    if name != "RobustBoostRegressor":
        raise AttributeError(name)
    return import_module("boosthuber").RobustBoostRegressor


_MODULES: dict[str, dict[str, Any]] = {
    "_calls": {"Runs": _Attributes},
    "_levels": {"Grid": _Attributes},
    "_bad_labels": {"BadLabels": _Attributes},
    "estimator": {"__path__": []},
    "estimator.regressor": {"__getattr__": _regressor},
    "estimator.scaling": {"Scaling": _Scaling},
    "estimator.boosters": {"LightGBM": _LightGBM, "XGBoost": _XGBoost},
    "estimator.suspects": {"Suspects": _Suspects, "_Tail": _Fields},
}


def register_modules() -> None:
    for name, contents in _MODULES.items():
        module = sys.modules[f"boosthuber.{name}"] = ModuleType(f"boosthuber.{name}")
        vars(module).update(contents)


class FirstJudge(NamedTuple):
    """Gives the scores that the stored model gave. Its tables are in its scaled label units."""

    trees: Any
    tied: bool
    knots: Array
    scales: Array
    tails: list[list[Any]]
    """The bend, power and width below the prediction, and above it."""
    bin_widths: Array
    prior_odds: Array
    """Both by the leading 13 bits of the label as a float32."""

    def score(self, X: Any, labels: Array, weights: Array | None = None) -> Array:
        return self.scores(self.trees.link.raw(labels), self.trees._replace(link=Link()).predict(X))

    def scores(self, labels: Array, predictions: Array) -> Array:
        scales = np.interp(predictions, self.knots, self.scales)
        z = (labels - predictions) / scales
        density = np.where(z < 0, *(_log_density(np.abs(z), *tail) for tail in self.tails))
        cells = labels.astype(np.float32).view(np.uint32) >> 19
        odds = np.log(self.prior_odds[cells] / np.maximum(self.bin_widths[cells] / scales, 1))
        odds -= density
        return np.where(self.tied & (labels == 0), np.minimum(odds, 0), odds)


def _log_density(sizes: Array, bend: float | None, power: float, width: float) -> Array:
    bent, stretch = (np.log1p(sizes / bend), np.log(sizes + bend)) if bend else (sizes, 0)
    return -((bent / width) ** power) - stretch - math.log(2 * width * math.gamma(1 + 1 / power))


def migrated_estimator(state: dict[str, Any], make_trees: Any) -> dict[str, Any]:
    """Return the state of a `RobustBoostRegressor` in today's form."""
    state = {**state, "link": "identity"}
    if "_final" not in state:
        return state

    def trees(predict: Any, offset: float, factor: float) -> Any:
        (wrapper,), library = predict.args, predict.func()
        booster = wrapper.booster_ if library == "lightgbm" else wrapper.get_booster()
        link = Link(centre=offset, unit=factor)
        return make_trees(library, booster, predict.keywords["rounds"], link)

    suspects, (centre, spread, _) = state.pop("_suspects"), state.pop("_scaling")
    state["_trees"] = trees(state.pop("_final"), state.pop("_offset"), state.pop("_factor"))
    state["_detector"] = suspects.as_judge(trees(state.pop("_expected"), centre, spread))
    return state | {"_categories": {}, "link_": "identity", "dropped_share_": math.nan}
