"""Quick trees on a sample of the rows, which choose among recipes and predict out of fold."""

from typing import NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn, Library
from boosthuber._estimation.candidates import Candidates, best_of
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.splits import Folds, cross_fit, make_folds
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation
from boosthuber._formulas.links import Link
from boosthuber._noise.labels import capped
from boosthuber._utilities.arrays import LARGEST_LABEL, Array

QUICK_RATE, QUICK_PATIENCE = 0.2, 10  # these models need not be as fine as the final one
_FEWEST_ROUNDS = 50  # but they must be fair even if the final one is cut short
_SMALL_RATE, _SMALL_ROUNDS = 0.35, 12  # reach 99% of a leaf's value
SIGNIFICANT_SUM = 8  # standard deviations of one row, by which a leaf's sum must stand out


class Pilot(NamedTuple):
    trainer: Trainer
    rows: Data
    """With weights of mean 1, none of them overwhelming."""
    folds: Folds

    @classmethod
    def of(cls, library: Library, max_rounds: int, sample: Data, seed: int) -> "Pilot":
        if not len(sample.y):
            raise ValueError("sample_weight must not be zero for all rows")
        rate = max(library.learning_rate, QUICK_RATE)
        rounds = max(round(max_rounds * library.learning_rate / rate), _FEWEST_ROUNDS)
        quick = library.quicker(rate).with_small_categories()
        return cls.on(Trainer(quick, rounds, QUICK_PATIENCE), sample, seed)

    @classmethod
    def on(cls, trainer: Trainer, sample: Data, seed: int) -> "Pilot":
        weights = None if sample.weights is None else capped(sample.weights.astype(np.float64))
        rows = sample._replace(
            y=sample.y.clip(-LARGEST_LABEL, LARGEST_LABEL),
            weights=None if weights is None else weights / weights.mean(),
        )
        return cls(trainer, rows, make_folds(rows, seed))

    def choose(self, candidates: Candidates, used: Array) -> tuple[Recipe, Trained]:
        """Return the candidate that does best on the first fold, and its model."""
        held, training = used & (self.folds.numbers == 0), self.folds.among(used).training[0]
        validation = Validation(self.rows.take(held if held.any() else used), candidates.errors)
        return best_of(self.trainer, candidates.recipes, self.rows.take(training), validation)

    def cross_fit(self, recipe: Recipe, first: Trees, used: Array) -> tuple[list[Trees], Array]:
        def train(part: Data) -> Trees:
            return self.trainer.train(recipe, part, rounds=first.rounds).trees

        return cross_fit(train, self.rows, self.folds.among(used), first)

    def small_model(self, rows: Data, penalty: float) -> Trees:
        """A leaf moves by as much as its residuals' sum exceeds `penalty`."""
        unit = float(rows.y.std()) or penalty or 1.0
        start = Link(centre=float(np.average(rows.y, weights=rows.weights)), unit=unit)
        return self.small_trees(Recipe(BuiltIn("l2"), start), rows, penalty / unit)

    def small_trees(self, recipe: Recipe, rows: Data, penalty: float) -> Trees:
        library = self.trainer.library.small(_SMALL_RATE, penalty)
        return Trainer(library, _SMALL_ROUNDS, 0).train(recipe, rows).trees

    def small_cross_fit(
        self, values: Array, used: Array, penalty: float
    ) -> tuple[list[Trees], Array]:
        rows, folds = self.rows._replace(y=values), self.folds.among(used)
        return cross_fit(lambda part: self.small_model(part, penalty), rows, folds)
