"""The one trainer: a single boosting run of any recipe, in either booster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn, Library, Stopping, with_signature
from boosthuber._boosters.registry import library_named
from boosthuber._boosters.serving import SingleRun
from boosthuber._estimation.data import Data
from boosthuber._estimation.features import varies
from boosthuber._estimation.recipes import Recipe
from boosthuber._formulas.links import Link
from boosthuber._training.run import Configuration
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.threads import is_small
from boosthuber.objectives import Objective


class Trees(NamedTuple):
    """A trained booster and the link that turns its raw sums into label units."""

    library: str
    booster: Any
    rounds: int
    """How many of its rounds are used."""
    link: Link
    n_jobs: int | None = None
    """The threads with which it predicts."""

    def predict(self, X: Any) -> Array:
        return self.link.labels(library_named(self.library).predict(self.booster, X, self.rounds))

    def export(self) -> Any:
        booster = library_named(self.library).export(self.booster, self.rounds, self.link)
        return self.holding(booster).booster

    def gains(self) -> Array:
        """From a copy in raw units, since gains in label units can be beyond float32."""
        kind = library_named(self.library)
        return kind.gains(kind.export(self.booster, self.rounds, Link())) * self.link.slope**2

    def holding(self, booster: Any) -> "Trees":
        library_named(self.library).limit_threads(booster, self.n_jobs)
        return self._replace(booster=booster)


def averaged(models: Sequence[Trees]) -> Trees:
    """Return one booster with the trees of all. Their mean is on the scale that they share."""
    first, kind = models[0], library_named(models[0].library)
    if len(models) == 1:
        return first
    shares = [Link(unit=model.link.unit / first.link.unit / len(models)) for model in models]
    booster = kind.joined(
        [kind.export(m.booster, m.rounds, share) for m, share in zip(models, shares, strict=True)]
    )
    link = first.link._replace(centre=float(np.mean([model.link.centre for model in models])))
    return first._replace(rounds=kind.rounds_in(booster), link=link).holding(booster)


class Trained(NamedTuple):
    trees: Trees
    scores: Array
    """The validation score of every round that was tried; empty without validation."""
    history: Array
    """The raw scale and the bad share of each round that is used, as two columns."""


class Validation(NamedTuple):
    rows: Data
    errors: Callable[[Array, Array], Array]
    """From labels and predictions, both in label units, to each row's error."""

    def score(self, predictions: Array) -> float:
        errors, weights = self.errors(self.rows.y, predictions), self.rows.weights
        # Not a dot product: BLAS would start threads that then spin against the booster's.
        return float(np.average(errors, weights=weights))


@dataclass(frozen=True)
class Trainer:
    """Trains on rows in memory."""

    library: Library
    max_rounds: int
    patience: int
    tol: float = 0.0

    def train(
        self,
        recipe: Recipe,
        data: Data,
        validation: Validation | None = None,
        rounds: int | None = None,
        callbacks: Sequence[Any] = (),
    ) -> Trained:
        """Train at most `rounds`, and keep those up to the best on `validation`."""
        rounds = rounds or self.max_rounds
        if getattr(recipe.objective, "renews_leaves", False):
            data = self._for_percentiles(data)
        if len(data.y) == 1:  # LightGBM's wrapper wants two rows
            data = data.take(np.zeros(2, np.intp))
        if isinstance(recipe.objective, Objective) and not self._can_split(data):
            return self._constant(recipe, data)
        if recipe.exponentiates and not data.y.any():  # which LightGBM refuses
            return self._constant(recipe, data)
        library = self.library
        small = not library.distributed and is_small(*data.X.shape)
        with self._objective(recipe, data) as objective:
            wrapper = library.configured(objective, rounds, recipe.link is None, small)
            booster, scores = self._fit(wrapper, recipe, data, validation, callbacks)
            history = np.reshape(getattr(objective, "history", list)(), (-1, 2))
        if len(scores):
            rounds = int(np.nan_to_num(scores, nan=np.inf).argmin()) + 1
        n_jobs = library.n_jobs or (1 if small else None)
        rounds = min(rounds, library.rounds_in(booster))  # LightGBM drops trees without a split
        trees = Trees(library.name, booster, rounds, recipe.link or Link(), n_jobs)
        return Trained(trees.holding(booster), scores, history[:rounds])

    def _for_percentiles(self, data: Data) -> Data:
        """LightGBM's percentile reads rows without weight."""
        return data if data.weights is None else data.take(data.weights > 0)

    @contextmanager
    def _objective(self, recipe: Recipe, data: Data) -> Iterator[Any]:
        configuration = self._configuration(recipe)
        traits = self.library.traits
        yield (
            with_signature(SingleRun(configuration, traits)) if configuration else recipe.objective
        )

    def _configuration(self, recipe: Recipe) -> Configuration | None:
        """Return what our objective wants from this run, unless it is to run bare."""
        if not (isinstance(recipe.objective, Objective) and recipe.link):
            return None
        return replace(recipe.objective._configuration(), starts=False)

    def _can_split(self, data: Data) -> bool:
        return self.library.distributed or varies(data.X)

    def _constant(self, recipe: Recipe, data: Data) -> Trained:
        """LightGBM refuses a custom objective when no feature has two values."""
        flat = Recipe(BuiltIn("l2"), Link())
        trees = self.train(flat, data._replace(y=np.zeros(len(data.y))), rounds=1).trees
        link = recipe.link or Link(centre=float(np.median(data.y)))
        return Trained(trees._replace(link=link), np.empty(0), np.array([[1.0, 0.0]]))

    def _fit(
        self,
        wrapper: Any,
        recipe: Recipe,
        data: Data,
        validation: Validation | None,
        callbacks: Sequence[Any],
    ) -> tuple[Any, Array]:
        scores: list[float] = []
        stopping = None
        if validation is not None:

            def score(outputs: Array) -> float:
                scores.append(validation.score(in_label_units(recipe, outputs)))
                return scores[-1]

            X, y = validation.rows[:2]
            stopping = Stopping(X, targets(recipe, y), score, self.patience, self.tol)
        y = targets(recipe, data.y)
        booster = self.library.fit(wrapper, data.X, y, data.weights, stopping, callbacks)
        return booster, np.array(scores)


def targets(recipe: Recipe, labels: Array) -> Array:
    """Return the labels as the booster gets them."""
    if recipe.link is None:
        return labels
    return labels * np.exp(-recipe.link.centre) if recipe.exponentiates else recipe.link.raw(labels)


def in_label_units(recipe: Recipe, outputs: Array) -> Array:
    """The inverse of `targets`, for the booster's own predictions."""
    if recipe.link is None:
        return outputs
    if recipe.exponentiates:
        return outputs * np.exp(recipe.link.centre)
    return recipe.link.labels(outputs)
