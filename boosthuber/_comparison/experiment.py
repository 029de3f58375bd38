"""Every contender on every split and corruption of one table."""

import time
from typing import NamedTuple

import numpy as np

from boosthuber._comparison.corruptions import FEATURE_FAULT, corrupt
from boosthuber._comparison.goals import ON_ALL, Goal
from boosthuber._comparison.models import PRESCIENT, Model, contenders, fitted, prescient
from boosthuber._comparison.options import AS_IT_IS, Options
from boosthuber._comparison.splitting import Split
from boosthuber._estimation.data import Data
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._utilities.arrays import LARGEST_LABEL, Array


class Task(NamedTuple):
    """One split under one corruption. The corruption `PRESCIENT` drops the rows instead."""

    booster: str
    corruption: str
    share: float
    repeat: int


class Trial(NamedTuple):
    task: Task
    method: str
    figures: dict[str, float]
    rounds: int
    seconds: float
    model: Model


class Parts(NamedTuple):
    """The rows of one split."""

    known: Data
    """The training rows, and after them the validation rows."""
    training_rows: int
    test: Data
    trusted: Array
    """A mask of the test rows whose labels have no named fault."""
    good_labels: Array
    """They size the injected faults."""
    categorical: list[bool]

    @classmethod
    def of(cls, data: Dataset, split: Split, trusted: Array, good: Array) -> "Parts":
        places = np.concatenate([split.training, split.validation])
        known, test = take(rows_of(data), places), take(rows_of(data), split.test)
        labels = known.y[good[places]]
        return cls(known, len(split.training), test, trusted[split.test], labels, data.categorical)


def take(rows: Data, places: Array) -> Data:
    """Return these rows, with labels that can be multiplied and squared."""
    taken = rows.take(places)
    return taken._replace(y=taken.y.clip(-LARGEST_LABEL, LARGEST_LABEL))


def tasks(options: Options) -> list[Task]:
    kinds = [kind for kind in options.corruptions if kind != AS_IT_IS]
    shares = sorted({share for share in options.shares if share > 0}) if kinds else []
    cells = [(AS_IT_IS, 0.0), *((kind, share) for share in shares for kind in (*kinds, PRESCIENT))]
    return [
        Task(booster, *cell, repeat)
        for cell in cells
        for repeat in range(options.repeats)
        for booster in options.boosters
    ]


def run_task(parts: Parts, goal: Goal, options: Options, task: Task) -> list[Trial]:
    rows, validation = _spoiled(parts, options.seed, task)
    if task.corruption == PRESCIENT:
        methods = prescient(task.booster, rows, goal)
    else:
        methods = contenders(task.booster, rows, goal, list(options.objectives))
    stopping, trials = goal.validation(validation), []
    for method, candidates in methods.items():
        began = time.perf_counter()
        fits = (fitted(model, rows, parts.categorical, stopping) for model in candidates)
        best = min(fits, key=lambda fit: fit.score)
        seconds = time.perf_counter() - began
        predictions = best.predict(parts.test.X)
        figures = goal.measure(parts.test.take(parts.trusted), predictions[parts.trusted])
        on_all = goal.measure(parts.test, predictions)
        figures |= {name + ON_ALL: value for name, value in on_all.items()}
        trials.append(Trial(task, method, figures, best.rounds, seconds, best.model))
    return trials


def _spoiled(parts: Parts, seed: int, task: Task) -> tuple[Data, Data]:
    """Return the training and the validation rows."""
    # The same seed for every kind spoils the same rows, so one prescient fit serves them all.
    rng = np.random.default_rng([seed, task.repeat, round(task.share * 1e6)])
    drops = task.corruption == PRESCIENT
    kind = "zero" if drops else task.corruption
    X, y, bad = corrupt(parts.known.X, parts.known.y, kind, task.share, rng, parts.good_labels)
    if kind == FEATURE_FAULT:  # a category cannot be noisy, but it can be another row's
        cells = np.ix_(bad, parts.categorical)
        X[cells] = rng.permutation(parts.known.X)[cells]
    rows, training = parts.known._replace(X=X, y=y), np.arange(len(y)) < parts.training_rows
    kept = ~(bad & drops)
    validated = kept & ~training
    return rows.take(kept & training), rows.take(validated if validated.any() else ~training)
