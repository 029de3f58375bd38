"""From a target's candidates to its final model, which has seen every row."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.candidates import FEWEST_TO_CHOOSE
from boosthuber._estimation.data import Data
from boosthuber._estimation.features import as_matrix, unordered_categories
from boosthuber._estimation.splits import Folds, hold_out
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation, averaged
from boosthuber._formulas.links import Link
from boosthuber._labels.pilot import QUICK_PATIENCE, QUICK_RATE
from boosthuber._noise.labels import capped
from boosthuber._targets.floor import floored
from boosthuber._targets.judged import Judged
from boosthuber._targets.search import Members, Search, Split, name_of
from boosthuber._targets.targets import Candidate, Target, Unseen

SAMPLE_SIZE = 25_000  # rows that choose among the candidates and fit the detector
_UNSEEN_ROWS = 100_000  # at most, that calibrate the intervals and the floor
_MORE_ROUNDS = 1.25  # for all rows than for a fold's three quarters; from 1 to 1.5 all do alike
_QUICKER_TO_STOP = 5  # the quick trees' patience is this many times shorter than the user's


class Model(NamedTuple):
    trained: Trained
    recipe: str
    errors: dict[str, float]
    unseen: Callable[[bool], Unseen] | None
    """Takes whether to train on the folds that the search did not need."""


@dataclass(frozen=True)
class Training:
    trainer: Trainer
    table: Judged
    sample: Judged
    folds: Folds
    """Of the sample."""
    validation: Judged | None
    validation_sample: Judged | None
    stops: bool
    holdout: float
    callbacks: Sequence[Any]
    seed: int

    def model(self, target: Target) -> Model:
        library = self.trainer.library
        candidates = [c for c in target.candidates() if library.suits(c.recipe.objective)]
        if len(self.sample.data.y) < FEWEST_TO_CHOOSE:
            candidates = candidates[:1]
        model, moved = self._best_of(target, candidates)
        logs = [candidate for candidate in candidates if candidate.recipe.is_log]
        least = min((model.errors[candidate.name] for candidate in logs), default=math.inf)
        # The final model has more rows and rounds than the search's, and may dip further below 0.
        if moved and math.hypot(model.errors[model.recipe], moved) > least:
            errors = {k: math.hypot(v, moved) for k, v in model.errors.items()}
            model = self._best_of(target, logs)[0]
            model = model._replace(errors=errors | model.errors)
        return model

    def _best_of(self, target: Target, candidates: list[Candidate]) -> tuple[Model, float]:
        """Also return how far the floor has moved its predictions, on average."""
        fit = self._by_folds if self._folds_suffice else self._by_one_run
        model = fit(target, candidates)
        trees, unseen = model.trained.trees, model.unseen
        # After a held-out period, or with many more rows, the final model has other errors.
        alike = partial(unseen, False) if unseen and self._folds_show_all else None
        link = target.calibrated(trees, alike)
        if unseen:
            model = model._replace(unseen=partial(_relinked, unseen, trees.link, link))
        trees, moved = self._floored(target, trees._replace(link=link))
        return model._replace(trained=model.trained._replace(trees=trees)), moved

    def _floored(self, target: Target, trees: Trees) -> tuple[Trees, float]:
        if trees.link.log or not target.never_negative:
            return trees, 0.0
        rows = self.table.columns.sample(self.table.data, _UNSEEN_ROWS, self.seed)
        return floored(trees, trees.predict(rows.X))

    @cached_property
    def _sample_is_whole(self) -> bool:
        data = self.table.data
        rows = len(data.y) if data.weights is None else int((data.weights > 0).sum())
        return rows < SAMPLE_SIZE

    @property
    def _folds_show_all(self) -> bool:
        """Whether models of the sample's folds are like the final one, and meet rows like its."""
        return self._sample_is_whole and self.table.data.time is None

    @property
    def _folds_suffice(self) -> bool:
        watched = self.validation is not None or bool(self.callbacks)
        enough = len(self.sample.data.y) >= FEWEST_TO_CHOOSE
        return self.stops and self._folds_show_all and enough and not watched

    @property
    def _quickening(self) -> float:
        library = self.trainer.library
        return 1.0 if library.drops_trees else max(QUICK_RATE / library.learning_rate, 1.0)

    def _splits(self, read: Callable[[Judged], Judged]) -> Iterator[Split]:
        sample = read(self.sample)
        if self.validation_sample is not None:
            yield Split(sample, read(self.validation_sample))
        elif sample.data.time is not None:
            latest = hold_out(sample.columns, sample.counted(), self.holdout, self.seed)
            yield Split(sample.take(~latest), sample.take(latest))
        else:
            for k, rows in enumerate(self.folds.training):
                yield Split(sample.take(rows), sample.take(self.folds.numbers == k))

    def _search(self, target: Target) -> Search:
        library, patience = self.trainer.library, self.trainer.patience
        if library.distributed or not library.drops_trees:  # dart suits other losses
            library = library.quicker(self._quickening * library.learning_rate)
        if not self._sample_is_whole:  # a category that is rare in it is frequent in the table
            library = library.with_small_categories()
        # The boosters would convert a frame for every run, in a third of a small run's time.
        categorical = None if library.names_columns else unordered_categories(self.sample.data.X)

        def read(rows: Judged) -> Judged:
            X = rows.data.X if categorical is None else np.ascontiguousarray(as_matrix(rows.data.X))
            return rows._replace(data=rows.data._replace(X=X))

        quick = Trainer(
            library.with_categories(categorical or []),
            math.ceil(self.trainer.max_rounds / self._quickening),
            max(patience // _QUICKER_TO_STOP, min(patience, QUICK_PATIENCE)),
            self.trainer.tol,
        )
        return Search(target, quick, self._splits(read), self.stops)

    def _by_folds(self, target: Target, candidates: list[Candidate]) -> Model:
        """The search tells the rounds too."""
        search, most = self._search(target), self.trainer.max_rounds
        factor = self._quickening * _MORE_ROUNDS
        members = search.choose(candidates, rounds_for_two=(most - 1) / factor)
        runs = [
            self.trainer.train(
                trial.candidate.recipe,
                trial.candidate.labels(self.table),
                rounds=min(round(factor * trial.rounds), most),
            )
            for trial in members
        ]
        curve = members[0].curve
        rounds = np.arange(1, min(round(self._quickening * len(curve)), most) + 1)
        scores = np.interp(rounds / self._quickening, np.arange(1, len(curve) + 1), curve)
        history = runs[0].history if len(runs) == 1 else np.empty((0, 2))
        trained = Trained(averaged([run.trees for run in runs]), scores, history)
        return Model(
            trained, name_of(members), search.errors, partial(self._of_folds, search, members)
        )

    def _by_one_run(self, target: Target, candidates: list[Candidate]) -> Model:
        """The rounds are fixed, or come from one run with the user's own settings."""
        candidate, errors = candidates[0], {candidates[0].name: math.nan}
        if len(candidates) > 1:
            search = self._search(target)
            candidate = search.choose(candidates, rounds_for_two=0)[0].candidate
            errors = search.errors
        if self.validation is not None:
            stopping = Validation(target.validated(self.validation), target.errors)
            trained = self._train(candidate, self.table, stopping, callbacks=self.callbacks)
            unseen = partial(self._of_one_run, target, trained.trees, self.validation.counted())
        elif self.stops or not self._folds_show_all:
            trained, unseen = self._held_out_then_all(target, candidate)
        else:
            trained, unseen = self._train(candidate, self.table, callbacks=self.callbacks), None
        if len(candidates) == 1 and len(trained.scores):
            errors = {candidate.name: target.in_label_units(float(np.nanmin(trained.scores)))}
        return Model(trained, candidate.name, errors, unseen)

    def _train(self, candidate: Candidate, rows: Judged, *more: Any, **named: Any) -> Trained:
        return self.trainer.train(candidate.recipe, candidate.labels(rows), *more, **named)

    def _held_out_then_all(self, target: Target, candidate: Candidate) -> tuple[Trained, Any]:
        table, library = self.table, self.trainer.library
        data, columns = table.data, table.columns
        held = hold_out(columns, table.counted(), self.holdout, self.seed)
        if data.weights is not None and not library.distributed:
            # One very heavy row would otherwise decide the rounds, wherever it fell.
            data = data._replace(weights=capped(data.weights))
        training = table._replace(data=data.only(~held))
        if not self.stops:
            trained = self._train(candidate, table, callbacks=self.callbacks)
            stand_in = self._train(candidate, training)
        else:
            rows = columns.held_out(target.validated(table._replace(data=data)), held)
            stopping = Validation(rows, target.errors)
            stand_in = self._train(candidate, training, stopping, callbacks=self.callbacks)
            rounds = round(stand_in.trees.rounds / (1 - self.holdout))
            trained = self._refitted(candidate, min(rounds, self.trainer.max_rounds))
            trained = trained._replace(scores=stand_in.scores)
        return trained, partial(
            self._of_one_run, target, stand_in.trees, table.counted().only(held)
        )

    def _refitted(self, candidate: Candidate, rounds: int) -> Trained:
        """Of the callbacks, only schedules shape a model. They may hold a value for each round."""
        schedules = list(filter(self.trainer.library.is_schedule, self.callbacks))
        trainer = self.trainer if schedules else replace(self.trainer, max_rounds=rounds)
        run = trainer.train(candidate.recipe, candidate.labels(self.table), callbacks=schedules)
        trees = run.trees._replace(rounds=min(rounds, run.trees.rounds))
        return Trained(trees, run.scores, run.history[:rounds])

    def _of_one_run(self, target: Target, trees: Trees, data: Data, every_fold: bool) -> Unseen:
        rows = self.table.columns.sample(data, _UNSEEN_ROWS, self.seed)
        return Unseen(rows, self._floored(target, trees)[0].predict(rows.X))

    def _of_folds(self, search: Search, members: Members, every_fold: bool) -> Unseen:
        found, counted = search.held_out(members, every_fold), self.sample.counted()
        predictions = np.full(len(counted.y), np.nan)
        predictions[self.folds.numbers.argsort(kind="stable")[: len(found)]] = found
        rows = np.isfinite(predictions) & (counted.counts > 0)
        return Unseen(counted.take(rows), predictions[rows])


def _relinked(unseen: Callable[[bool], Unseen], old: Link, new: Link, every_fold: bool) -> Unseen:
    rows, predictions = unseen(every_fold)
    return Unseen(rows, new.labels(old.raw(predictions)))
