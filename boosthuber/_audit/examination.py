"""Every row of a table with its score, range, reason and repair."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from boosthuber._audit import clusters
from boosthuber._audit.context import Context
from boosthuber._audit.findings import Findings, names_of
from boosthuber._audit.judging import Judging
from boosthuber._audit.verdicts import RowVerdicts
from boosthuber._boosters.registry import library_of, wrapper_class
from boosthuber._estimation.data import Data
from boosthuber._labels.detector import Detector
from boosthuber._labels.noise import Scale
from boosthuber._labels.reasons import CODE, GROUP, LONE_BELOW, RUN, STUCK
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError

FEWEST_ROWS = 30  # with fewer, too little is known of the noise to accuse any label
_ROWS_PER_LEAF_ROW, _LEAF_ROWS = 100, (5, 20)  # a small table's rare kinds need small leaves
_STRAYS = 0.2  # share of a cluster's far labels that may lie on the other side
_LEAST_ZERO_CHANCE = 2  # times the zeros' share: from there on, the features predict them

# (items, their number, a description) -> the same items
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


class FaultySeries(NamedTuple):
    name: str
    rows: Array
    """In the order of time, as those of each run are."""
    runs: list[Array]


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
    series: Sequence[FaultySeries] = ()
    """Those with the longest runs first."""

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
    library = library_of(_default_trees(len(data.y)) if estimator is None else estimator)
    if threads is not None:
        library.params["n_jobs"] = threads
    judging = Judging(data, library, link, seed)
    _require_enough(judging.rows)
    (found,) = (progress or _quiet)((_examined(judging) for _ in range(1)), 1, "Training models")
    return found


def _require_enough(rows: Data) -> None:
    counted = rows.counts > 0
    if (count := np.count_nonzero(counted)) < FEWEST_ROWS:
        raise InputError(f"an audit needs at least {FEWEST_ROWS} rows with weight, got {count}")
    for role, values in (("groups", rows.groups), ("different times", rows.time)):
        if values is not None and not np.ptp(values[counted]):
            raise InputError(f"judging rows by the others needs at least 2 {role}, but there is 1")


def _examined(judging: Judging) -> Examination:
    data, context = judging.data, judging.context()
    found = judging.assessment(context)
    verdicts, detector = RowVerdicts.of(data, found), found.fit.detector
    zeros = _doubtful_zero_share(detector, found.pilot.rows)
    del found  # on millions of rows, its measurements are worth their room
    told = Findings(data, verdicts)
    if context is not None:
        _follow_patterns(data, verdicts, context)
        told.add_patterns(context)
    if data.groups is not None:
        by_others = verdicts if context is None else RowVerdicts.of(data, judging.assessment())
        wrong, scale = (by_others.codes > 0) & (by_others.codes != CODE), Scale.like_a_log(data.y)
        residuals = scale.scaled(data.y) - scale.scaled(by_others.expected)
        off = clusters.in_groups(data.groups, wrong, residuals)
        for _, rows, _ in off:
            for ours, theirs in zip(verdicts, by_others, strict=True):
                ours[rows] = theirs[rows]
            verdicts.flag(rows[verdicts.codes[rows] > 0], GROUP)
        told.add_clusters(off)
    levelled = () if context is None else context.key.columns
    found_clusters = _feature_clusters(data, verdicts, detector, told.rows)
    told.add_clusters([cluster for cluster in found_clusters if cluster.column not in levelled])
    suggested = verdicts.repairs(data.y)
    series = () if context is None else _faulty_series(data, context)
    return Examination(*verdicts, suggested, told.sentences(zeros), series)


def _faulty_series(data: Dataset, context: Context) -> list[FaultySeries]:
    runs: dict[int, list[Array]] = {}
    for run in context.faulty_runs:
        runs.setdefault(context.key.codes[run.rows[0]], []).append(run.rows)
    codes = context.key.codes[context.order] if runs else np.empty(0)
    names = names_of(data, context.key.columns, [own[0][0] for own in runs.values()])
    return [
        FaultySeries(name, context.order[slice(*codes.searchsorted([code, code + 1]))], own)
        for name, (code, own) in zip(names, runs.items(), strict=True)
    ]


def _follow_patterns(data: Dataset, verdicts: RowVerdicts, context: Context) -> None:
    for kind, rows, *_ in context.patterns:
        if kind == "event":  # on such a day a shop may well sell nothing, but not -999
            codes = verdicts.codes[rows]
            verdicts.clear(rows[(codes < CODE) | (codes > LONE_BELOW) | (data.y[rows] == 0)])
    for kind, rows, *_ in context.patterns:
        if kind == "stuck":  # the first is often the last true reading
            verdicts.flag(rows[int(verdicts.score[rows[0]] <= 0) :], STUCK)
        elif kind in ("offset", "drift"):
            verdicts.flag(rows, RUN)
    if data.time is not None:
        verdicts.unexplain(
            clusters.in_bursts(context.order, verdicts.codes, data.y > verdicts.expected), data.y
        )


def _feature_clusters(
    data: Dataset, verdicts: RowVerdicts, detector: Detector, told: Array
) -> list[clusters.Cluster]:
    """Return the categories and periods whose labels lie far off. To one side, they are real."""
    found = clusters.of_categories(data, detector.categories)
    beyond_all = clusters.far_from_all(data.y)
    far = beyond_all.copy()
    if data.groups is None and not detector.cross_fit.by_row:  # or the detector has looked
        far |= verdicts.codes > 0
    far &= ~told & (verdicts.codes != CODE)
    for _, rows, _ in found:
        far[rows] = False
    for cluster in clusters.in_columns(data, far, by_date=data.time is None):
        rows = cluster.rows[far[cluster.rows]]
        above = data.y[rows] > np.where(
            beyond_all[rows], np.median(data.y), verdicts.expected[rows]
        )
        if min(above.mean(), 1 - above.mean()) > _STRAYS:  # as when a day's rows are mixed up
            verdicts.unexplain(rows, data.y)
            found.append(cluster._replace(scatters=True))
            continue
        verdicts.clear(rows)
        if data.time is None and data.features[cluster.column].kind == "date":
            # Trees misplace the ends of its period.
            centre, usual = np.median(data.y[rows]), np.median(data.y)
            drawn = np.abs(verdicts.expected - centre) < np.abs(verdicts.expected - usual)
            verdicts.clear(np.flatnonzero(drawn & ~far & (verdicts.codes != CODE)))
        found.append(cluster)
    return found


def _default_trees(rows: int) -> Any:
    least = int(np.clip(rows // _ROWS_PER_LEAF_ROW, *_LEAF_ROWS))
    return wrapper_class("lightgbm")(min_child_samples=least, force_col_wise=True)


def _doubtful_zero_share(detector: Detector, sample: Data) -> float:
    """Return the zeros' share if they are many, yet a minority that nothing else accounts for."""
    zero, step = sample.y == 0, detector.values.step
    share = float(zero.mean())
    if detector.spike is None or detector.spike.value != 0 or not 0 < share <= 0.5:
        return 0.0
    beside = np.mean(~zero & (np.abs(sample.y) <= step))
    chance = detector.spike.model.predict(sample.take(zero).X).mean()
    gap, unpredicted = beside < share / 4, chance < _LEAST_ZERO_CHANCE * share
    return share if gap and unpredicted else 0.0
