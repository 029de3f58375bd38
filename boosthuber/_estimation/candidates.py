"""The links and recipes that a table's labels allow, and how the pilot picks among them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import TWEEDIE_POWER, Recipe, from_mean
from boosthuber._estimation.trainer import Trained, Trainer, Validation
from boosthuber._formulas.errors import absolute_or_less
from boosthuber._formulas.links import Link
from boosthuber._noise.labels import summarise_sample
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import quantile

_MOST_NEGATIVE = 0.2  # share of the labels that may be faults below zero, under a log link
_LEAST_RATIO = 1.25  # of the 90% to the 10% quantile; over less, a logarithm is a straight line
_FLOOR_BELOW = 10  # times below the 1% quantile of the positive labels, zeros are put
FEWEST_TO_CHOOSE = 60  # rows; with fewer, folds would choose links and weights by chance
LOG_MARGIN = 0.003  # by which a log link must validate better, since identity is easier to explain


class Candidates(NamedTuple):
    recipes: list[Recipe]
    """Those without a log link come first."""
    errors: Callable[[Array, Array], Array]


def links_for(
    rows: Data, choice: str, share: float = 0.5, zero_below: float = _FLOOR_BELOW
) -> list[Link]:
    """Return the links to try. Each starts at that quantile, and gives labels a spread of 1."""
    y, counts = rows.y, rows.counts
    links = [] if choice == "log" else [Link()]
    positive = y > 0
    possible = positive.any() and np.average(y < 0, weights=counts) <= _MOST_NEGATIVE
    if choice == "log" and not possible:
        raise ValueError('link="log" needs labels that are positive or zero, but for a few faults')
    if choice != "identity" and possible:
        lowest, low, high = (quantile(y[positive], q, counts[positive]) for q in (0.01, 0.1, 0.9))
        if choice == "log" or (high > _LEAST_RATIO * low and len(y) >= FEWEST_TO_CHOOSE):
            links.append(Link(log=True, floor=lowest / zero_below))
    scaled = []
    for link in links:
        values = link.raw(y) if link.log else y
        spread = summarise_sample(values, counts).spread or 1.0
        scaled.append(link._replace(centre=quantile(values, share, counts), unit=spread))
    return scaled


def spread_of(rows: Data) -> float:
    return summarise_sample(rows.y, rows.counts).spread or 1.0


def for_typical(rows: Data, objective: Any, choice: str) -> Candidates:
    recipes = [Recipe(objective, link) for link in links_for(rows, choice)]
    return Candidates(recipes, partial(absolute_or_less, spread=spread_of(rows)))


def mean_recipes(rows: Data, choice: str, signed: bool) -> list[Recipe]:
    """`signed` says whether any label that counts is negative, in the sample or not."""
    mean = float(np.average(rows.y, weights=rows.counts))
    spread = float(np.average(np.abs(rows.y - mean), weights=rows.counts)) or 1.0
    plain = Recipe(BuiltIn("l2"), Link(centre=mean, unit=spread))
    if choice == "log" and (signed or mean <= 0):
        raise ValueError('link="log" with target="mean" needs good labels that are not negative')
    if signed or mean <= 0 or (choice != "log" and spread < (_LEAST_RATIO - 1) / 4 * mean):
        return [plain]
    logs = [from_mean(o, mean) for o in (BuiltIn("tweedie", TWEEDIE_POWER), BuiltIn("poisson"))]
    return {"identity": [plain], "log": logs, "auto": [plain, *logs]}[choice]


def best_of(
    trainer: Trainer, recipes: Sequence[Recipe], rows: Data, validation: Validation
) -> tuple[Recipe, Trained]:
    """Train each recipe, and return the one that validates best."""

    def handicapped(recipe: Recipe, trained: Trained) -> float:
        if not len(trained.scores):  # nothing could be learned
            return 0.0
        score = float(np.nan_to_num(trained.scores, nan=np.inf).min())
        return score * (1 + LOG_MARGIN * trained.trees.link.log)

    fits = [(recipe, trainer.train(recipe, rows, validation)) for recipe in recipes]
    return min(fits, key=lambda fit: handicapped(*fit))
