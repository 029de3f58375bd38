"""Every row of a table with its score, range, reason and repair."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from boosthuber._audit.findings import findings
from boosthuber._boosters.registry import library_of, wrapper_class
from boosthuber._estimation.data import Data, InMemory
from boosthuber._labels.assessment import CENTRE, CHUNK, SCORE, assess
from boosthuber._labels.detector import Detector, Expected
from boosthuber._labels.reasons import ABOVE, factors_of
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, blocks
from boosthuber._utilities.messages import InputError

FEWEST_ROWS = 30  # with fewer, too little is known of the noise to accuse any label
SAMPLE_SIZE = 200_000  # rows on which the models are trained
COVERAGE = 0.95  # of good labels, by the expected range
_MAX_ROUNDS = 600  # at a learning rate of 0.1
_ROWS_PER_LEAF_ROW, _LEAF_ROWS = 100, (5, 20)  # a small table's rare kinds need small leaves
_RUN_WINDOW = 61  # rows in time order
_RUN_SHARE, _RUN_EXCESS = 0.12, 3  # of faults there, and times their usual share, that mark a run
_LEAST_ZERO_CHANCE = 2  # times the zeros' share: from there on, the features predict them

# (items, their number, a description) -> the same items
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


class Examination(NamedTuple):
    """An entry for each row of the `Dataset`."""

    score: Array
    """Above 0, the label is probably wrong."""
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
    library = library_of(_default_trees(len(data.y)) if estimator is None else estimator)
    if threads is not None:
        library.params["n_jobs"] = threads
    if (weighted := np.count_nonzero(rows.counts)) < FEWEST_ROWS:
        raise InputError(f"an audit needs at least {FEWEST_ROWS} rows with weight, got {weighted}")
    library = library.with_categories([feature.kind == "text" for feature in data.features])
    rounds = library.rounds or _MAX_ROUNDS
    (found,) = progress(
        (
            assess(rows, InMemory(), library, rounds, sample_size=SAMPLE_SIZE, link=link, seed=seed)
            for _ in range(1)
        ),
        1,
        "Training models",
    )
    detector, measured = found.calibrated(), found.verdicts.measurements
    low, expected, high = ranges = np.empty((3, len(data.y)))
    shares = [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2]
    for chunk in blocks(len(data.y), CHUNK):
        seen = Expected(*measured[chunk, :CENTRE].T)
        ranges[:, chunk] = detector.distribution.at(data.X[chunk], seen, shares).T

    scores, reasons = measured[:, SCORE].copy(), found.verdicts.reasons
    if data.time is not None:
        sides = ((data.y > high) * 1 - (data.y < low)) * ~detector.values.are_real(data.y)
        scores = _given_neighbours(scores, sides, data.time)
        reasons = np.where((scores > 0) & (reasons == 0), ABOVE + (sides < 0), reasons)

    suggested, factors = np.where(reasons, expected, data.y), factors_of(reasons)
    known = np.flatnonzero(factors != 1)
    # Through text, so that 16.3 / 0.1 comes out as the 163 that was meant.
    suggested[known] = [float(f"{x:.14g}") for x in data.y[known] / factors[known]]
    zeros = _doubtful_zero_share(detector, found.pilot.rows)
    told = findings(data, reasons, expected, detector.categories, zeros)
    return Examination(scores, expected, low, high, reasons, suggested, told)


def _given_neighbours(scores: Array, sides: Array, time: Array) -> Array:
    """Raise the score of a label outside its range, amid a run of faults to the same side."""
    order, scores = time.argsort(kind="stable"), scores.copy()
    for side in (-1, 1):
        outside = sides[order] == side
        faults = outside & (scores[order] > 0)
        nearby = uniform_filter1d(faults.astype(np.float32), _RUN_WINDOW)
        rows = outside & (nearby > max(_RUN_SHARE, _RUN_EXCESS * faults.mean()))
        scores[order[rows]] += np.log(nearby[rows] / faults.mean())
    return scores


def _default_trees(rows: int) -> Any:
    least = int(np.clip(rows // _ROWS_PER_LEAF_ROW, *_LEAF_ROWS))
    return wrapper_class("lightgbm")(
        n_estimators=_MAX_ROUNDS, min_child_samples=least, force_col_wise=True
    )


def _doubtful_zero_share(detector: Detector, sample: Data) -> float:
    """Return the zeros' share if they are many, yet a minority that nothing else accounts for."""
    zero, step = sample.y == 0, detector.values.step
    share = float(zero.mean())
    if detector.spike is None or detector.spike.value != 0 or share > 0.5:
        return 0.0
    beside = np.mean(~zero & (np.abs(sample.y) <= step))
    chance = detector.spike.model.predict(sample.take(zero).X).mean()
    gap, unpredicted = beside < share / 4, chance < _LEAST_ZERO_CHANCE * share
    return share if gap and unpredicted else 0.0
