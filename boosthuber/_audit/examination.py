"""Every row of a table before the estimator's judge."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from boosthuber._audit.findings import findings
from boosthuber._audit.reasons import diagnose
from boosthuber._boosters.registry import library_of, wrapper_class
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.judge import Assessment, Judge
from boosthuber._estimation.judging import Scout, fit_judge, with_suspicion
from boosthuber._noise import settings
from boosthuber._noise.shape import among
from boosthuber._tables.datasets import Dataset, InputError
from boosthuber._utilities.arrays import Array

FEWEST_ROWS = 30  # with fewer, too little is known of the noise to accuse any label
SAMPLE_SIZE = 200_000  # rows on which the models are trained
COVERAGE = 0.95  # of good labels, by the expected range
_MAX_ROUNDS = 600  # at a learning rate of 0.1
_CHUNK = 250_000  # rows, whose temporary arrays take some tens of megabytes
_ROWS_PER_LEAF_ROW, _LEAF_ROWS = 100, (5, 20)  # a small table's rare kinds need small leaves
_RUN_WINDOW, _RUN_SHARE = 61, 0.12  # rows in time order, and the share of faults that marks a run
_LEAST_ZERO_CHANCE = 2  # times the zeros' share: from there on, the features predict them

# (items, their number, a description) -> the same items
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


class Examination(NamedTuple):
    """An entry for each row of the `Dataset`."""

    score: Array
    """The log of the odds that the label is wrong."""
    expected: Array
    low: Array
    high: Array
    codes: Array
    """Places in `reasons.REASONS`; 0 for a good label."""
    suggested: Array
    findings: list[str]

    def suspects(self) -> Array:
        """Return the rows whose labels are probably wrong, the most suspect first."""
        wrong = np.flatnonzero(self.score > 0)
        return wrong[np.argsort(-self.score[wrong], kind="stable")]


def _quiet(items: Iterable[Any], total: int, description: str) -> Iterable[Any]:
    return items


def examine(
    data: Dataset,
    estimator: Any = None,
    *,
    link: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Examination:
    """Judge with `estimator`'s trees, or with LightGBM's."""
    progress = progress or _quiet
    rows = Data(data.X, data.y, data.weights, data.groups, data.time)
    library = library_of(_default_trees(len(data.y), threads) if estimator is None else estimator)
    sample = InMemory().sample(rows, SAMPLE_SIZE, seed)
    if len(sample.y) < FEWEST_ROWS:
        raise InputError(
            f"an audit needs at least {FEWEST_ROWS} rows with weight, got {len(sample.y)}"
        )
    scout = Scout.of(library, library.rounds or _MAX_ROUNDS, sample, seed)
    (judged,) = progress((fit_judge(scout, link) for _ in range(1)), 1, "Training models")

    chunks = [slice(first, first + _CHUNK) for first in range(0, len(data.y), _CHUNK)]
    seen = judged.assessment
    if len(sample.y) < len(data.y):
        seen = Assessment(*(np.empty(len(data.y), column.dtype) for column in seen))
        for chunk in progress(chunks, len(chunks), "Scoring rows"):
            part = judged.judge.assess(data.X[chunk], data.y[chunk])
            for column, values in zip(seen, part, strict=True):
                column[chunk] = values
    judge = with_suspicion(scout, judged, rows, seen.log_odds > 0, seed)
    if judge.suspicion:
        seen = judge.reconsidered(data.X, data.y, seen)

    low, expected, high = ranges = np.empty((3, len(data.y)))
    for chunk in chunks:
        shares = [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2]
        ranges[:, chunk] = judge.quantiles_for(data.X[chunk], shares, seen.take(chunk)).T
    if data.time is not None:
        sides = (data.y > high) * 1 - (data.y < low)
        sides *= judge.noise.shape.continuous(data.y) & ~among(data.y, judge.noise.shape.grades)
        seen = seen._replace(log_odds=_given_neighbours(seen.log_odds, sides, data.time))
    wrong = np.flatnonzero(seen.log_odds > 0)
    codes, suggested = np.zeros(len(data.y), np.uint8), data.y.copy()
    good_labels = np.random.default_rng(seed).permutation(sample.y[judged.assessment.log_odds <= 0])
    for first in range(0, len(wrong), _CHUNK):
        some = wrong[first : first + _CHUNK]
        codes[some], repairs = diagnose(judge.noise, data.y[some], seen.take(some), good_labels)
        suggested[some] = np.where(np.isnan(repairs), expected[some], repairs)
    told = findings(data, codes, expected, _doubtful_zero_share(judge, scout.rows))
    return Examination(seen.log_odds, expected, low, high, codes, suggested, told)


def _given_neighbours(log_odds: Array, sides: Array, time: Array) -> Array:
    """Raise the odds of a label outside its range, amid a run of faults to the same side."""
    order, log_odds = time.argsort(kind="stable"), log_odds.copy()
    for side in (-1, 1):
        outside = sides[order] == side
        faults = outside & (log_odds[order] > 0)
        nearby = uniform_filter1d(faults.astype(np.float32), _RUN_WINDOW)
        rows = outside & (nearby > max(_RUN_SHARE, settings.RUN_EXCESS * faults.mean()))
        log_odds[order[rows]] += np.log(nearby[rows] / faults.mean())
    return log_odds


def _default_trees(rows: int, threads: int | None) -> Any:
    least = int(np.clip(rows // _ROWS_PER_LEAF_ROW, *_LEAF_ROWS))
    return wrapper_class("lightgbm")(
        n_estimators=_MAX_ROUNDS, min_child_samples=least, force_col_wise=True, n_jobs=threads
    )


def _doubtful_zero_share(judge: Judge, sample: Data) -> float:
    """Return the zeros' share if they are many, yet a minority that nothing else accounts for."""
    zero, step = sample.y == 0, judge.noise.shape.step
    share = float(zero.mean())
    if judge.hurdle is None or judge.hurdle.value != 0 or share > 0.5:
        return 0.0
    beside = np.mean(~zero & (np.abs(sample.y) <= step))
    chance = judge.hurdle.model.predict(sample.take(zero).X).mean()
    gap, unpredicted = beside < settings.CUT_OFF * share, chance < _LEAST_ZERO_CHANCE * share
    return share if gap and unpredicted else 0.0
