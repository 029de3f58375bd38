"""Every contender on every split and corruption of one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from boosthuber._comparison.contenders import BOOSTERS, BuiltIn, Model, Rows, Settings, train
from boosthuber._comparison.corruptions import KINDS, corrupt
from boosthuber._tables.datasets import Dataset, InputError
from boosthuber._utilities.arrays import Array
from boosthuber.objectives import OBJECTIVES, AutoRobust

AS_IT_IS = "none"
PRESCIENT = "prescient"
BUILT_INS = ("L2", "L1", "default Huber", "tuned Huber")
DEFAULT_KINDS = ("noise", "shift", "tenfold", "sign", "sentinel", "swap", "features")
MOST_REPEATS = 100
_LARGEST = 1e30  # keeps absurd labels inside the boosters' float32
_TUNED_DELTAS = (0.1, 0.3, 1.0)  # in robust standard deviations of the labels
SETTINGS = Settings(learning_rate=0.2, max_rounds=300, patience=10)


def installed_boosters() -> tuple[str, ...]:
    return tuple(name for name in BOOSTERS if find_spec(name))


@dataclass(frozen=True)
class Options:
    boosters: Sequence[str]
    objectives: Sequence[str] = ("auto", "huber")
    corruptions: Sequence[str] = DEFAULT_KINDS
    shares: Sequence[float] = (0.1, 0.25)
    repeats: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        choices = {
            "boosters": BOOSTERS,
            "objectives": OBJECTIVES,
            "corruptions": (*KINDS, AS_IT_IS),
        }
        for name, allowed in choices.items():
            given = getattr(self, name)
            given = [given] if isinstance(given, str) else list(dict.fromkeys(given))
            if any(value not in allowed for value in given) or not (given or name == "corruptions"):
                raise InputError(f"{name} must be among {', '.join(allowed)}; got {given}")
            object.__setattr__(self, name, given)
        if absent := set(self.boosters) - set(installed_boosters()):
            raise InputError(f"{absent.pop()} is not installed")
        if not all(0 <= share < 0.5 for share in self.shares):
            raise InputError(f"shares must be fractions from 0 to below 0.5, got {self.shares}")
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"repeats must be from 1 to {MOST_REPEATS}, got {self.repeats}")
        if self.seed < 0:
            raise InputError(f"seed must not be negative, got {self.seed}")


class Task(NamedTuple):
    """One split under one corruption. The corruption `PRESCIENT` drops the rows instead."""

    booster: str
    corruption: str
    share: float
    repeat: int


class Trial(NamedTuple):
    booster: str
    method: str
    corruption: str
    share: float
    repeat: int
    mae: float
    rmse: float
    rounds: int
    seconds: float
    objective: Any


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


def metric_for(booster: str) -> Any:
    objective = AutoRobust()
    return objective.lightgbm_metric() if booster == "lightgbm" else objective.xgboost_metric()


def run_task(data: Dataset, trusted: Array, options: Options, task: Task) -> list[Trial]:
    """Train the contenders. Only `trusted` rows size the faults and count as test rows."""
    order = np.random.default_rng([options.seed, task.repeat]).permutation(len(data.y))
    known, test = np.split(order, [int(0.75 * len(order))])
    test = test[trusted[test]]
    # The same seed for every kind spoils the same rows, so one prescient fit serves them all.
    rng = np.random.default_rng([options.seed, task.repeat, round(task.share * 1e6)])
    kind = "zero" if task.corruption == PRESCIENT else task.corruption
    X, y, bad = corrupt(data.X[known], data.y[known], kind, task.share, rng, data.y[trusted])
    used = ~bad if task.corruption == PRESCIENT else np.ones(len(y), bool)
    training = np.arange(len(y)) < 0.8 * len(y)
    centre = np.median(y[used & training])  # in float64, so that any offset is fine
    rows, validation = (
        Rows(X[used & part], (y[used & part] - centre).clip(-_LARGEST, _LARGEST))
        for part in (training, ~training)
    )

    def fit(objective: Any) -> tuple[Model, Any]:
        metric = metric_for(task.booster)
        return train(task.booster, objective, rows, validation, SETTINGS, metric), objective

    trials = []
    for method, candidates in _contenders(task, options, rows.y):
        fits = [fit(candidate) for candidate in candidates]
        model, objective = min(fits, key=lambda fitted: fitted[0].score)
        errors = model.predict(data.X[test]) - (data.y[test] - centre)
        mae, rmse = np.abs(errors).mean(), np.sqrt((errors**2).mean())
        seconds = sum(fitted.seconds for fitted, _ in fits)
        result = float(mae), float(rmse), model.rounds, seconds, objective
        trials.append(
            Trial(task.booster, method, task.corruption, task.share, task.repeat, *result)
        )
    return trials


def _contenders(task: Task, options: Options, centred: Array) -> Iterator[tuple[str, list[Any]]]:
    """Yield each method with its candidates, of which the validation rows choose one."""
    deviations = np.abs(centred[centred != 0])
    sd = 1.4826 * float(np.median(deviations)) if len(deviations) else 1.0
    tuned = [BuiltIn("huber", factor * sd) for factor in _TUNED_DELTAS]
    if task.corruption == PRESCIENT:
        yield PRESCIENT, [BuiltIn("l2"), BuiltIn("l1"), tuned[1]]
        return
    built_ins = [[BuiltIn("l2")], [BuiltIn("l1")], [BuiltIn("huber")], tuned]
    yield from zip(BUILT_INS, built_ins, strict=True)
    for name in options.objectives:
        objective = OBJECTIVES[name]()
        yield repr(objective), [objective]
