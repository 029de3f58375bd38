"""What to minimise and on which scale: the one list of built-in recipes."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn
from boosthuber._formulas.links import Link
from boosthuber._utilities.arrays import Array

TWEEDIE_POWER = 1.5  # both boosters' default, midway between counts and amounts
HUBER_DELTA = 0.3  # in standard deviations: the best single choice on the gross suite
_ZERO_SHIFT_QUANTILE = 0.1  # of the positive labels, added to all of them if there are zeros


class Recipe(NamedTuple):
    objective: Any
    """A `BuiltIn`, or one of our objectives."""
    link: Link | None
    """None hands the labels to the booster as they are, and leaves it its own start."""

    @property
    def exponentiates(self) -> bool:
        """Whether the booster applies the log link itself."""
        return isinstance(self.objective, BuiltIn) and self.objective.exponentiates

    @property
    def is_log(self) -> bool:
        return self.link is not None and self.link.log

    def in_words(self) -> str:
        objective, log = self.objective, self.is_log
        if not isinstance(objective, BuiltIn):
            return f"{objective!r} on {'log y' if log else 'y'}"
        scale = "" if objective.exponentiates else " on log y" if log else " on y"
        return f"built-in {objective.loss.capitalize()}{scale}"


def from_median(objective: BuiltIn, labels: Array) -> Recipe:
    return Recipe(objective, Link(centre=float(np.median(labels))))


def on_log_scale(objective: BuiltIn, labels: Array, start: float = 0.5) -> Recipe:
    """Train on ln(y + c) from its quantile `start`. The labels must pass `allows_log`."""
    shift = 0.0 if labels.min() > 0 else np.quantile(labels[labels > 0], _ZERO_SHIFT_QUANTILE)
    centre = np.quantile(np.log(labels + shift), start)
    return Recipe(objective, Link(log=True, centre=float(centre), shift=float(shift)))


def from_mean(objective: BuiltIn, mean: float) -> Recipe:
    """Start an objective that exponentiates at the labels' mean."""
    return Recipe(objective, Link(log=True, centre=float(np.log(mean))))


def allows_log(labels: Array) -> bool:
    return bool(labels.min() >= 0 < labels.max())


def built_in_recipes(labels: Array, sd: float, log_sd: float) -> dict[str, Recipe]:
    """Return what a practitioner would try. `sd` and `log_sd` size Huber's δ on either scale."""
    recipes = {
        "L2": from_median(BuiltIn("l2"), labels),
        "L1": from_median(BuiltIn("l1"), labels),
        "Huber": from_median(BuiltIn("huber", HUBER_DELTA * sd), labels),
        "default Huber": from_median(BuiltIn("huber"), labels),
        "narrow Huber": from_median(BuiltIn("huber", 0.1 * sd), labels),
        "wide Huber": from_median(BuiltIn("huber", sd), labels),
    }
    if allows_log(labels):
        recipes |= {
            "L2 on log y": on_log_scale(BuiltIn("l2"), labels),
            "L1 on log y": on_log_scale(BuiltIn("l1"), labels),
            "Huber on log y": on_log_scale(BuiltIn("huber", HUBER_DELTA * log_sd), labels),
            "Tweedie": from_mean(BuiltIn("tweedie", TWEEDIE_POWER), labels.mean()),
            "Poisson": from_mean(BuiltIn("poisson"), labels.mean()),
        }
    return recipes


def quantile_recipes(labels: Array, level: float) -> dict[str, Recipe]:
    objective = BuiltIn("quantile", level)
    recipes = {"quantile": Recipe(objective, Link(centre=float(np.quantile(labels, level))))}
    if allows_log(labels):
        recipes["quantile on log y"] = on_log_scale(objective, labels, level)
    return recipes
