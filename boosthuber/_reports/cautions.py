"""One-line warnings about a table: columns that leak the label, and the wrong question."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from boosthuber._reports.identities import container_of
from boosthuber._tables.datasets import Dataset, Feature
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import option

_SAMPLE_ROWS = 2000  # spread evenly; they settle a rank correlation to well within the limit below
_DATE_WORDS = {"date", "datetime", "timestamp"}
_PERIOD_WORDS = {"time", "year", "quarter", "month", "week", "day", "period"}
_IN_ORDER = 0.95  # share of steps that do not go back; a car's year of make has about half
_ID_WORDS = {"id", "uuid", "subject", "patient", "customer", "user", "account", "session"}
_FEWEST_NAMED_IDS = 25  # fewer stores or sites are categories that new rows will have too
_FEWEST_UNNAMED_IDS, _MOST_ROWS_PER_ID = 100, 20  # text with more rows per value is a category
_LEAST_REPEATED = 0.1  # share of the rows that repeat an id, below which little can leak
_DENSE = 2  # a row number's range over the rows, which allows for deleted ones
_COPY = 0.9995  # rank correlation: noise of 3% of the spread, less than real predictors leave
_CLOSEST = 0.85  # share of the rows on which that is measured, since some labels are wrong
_WORTH_A_LOOK = 0.5  # rank correlation of a copy when all those other labels are wrong
_FEWEST_COPIED_VALUES = 10  # a flag can match a two-valued label by being a good feature


def for_audit(data: Dataset) -> list[str]:
    """Ids are no leak there: the other rows of a product are the best judges of its label."""
    return [*data.warnings, *leaks(data, predicting=False)]


def leaks(data: Dataset, predicting: bool = True) -> list[str]:
    """Return a sentence for each way in which held-out rows may be easier than new ones."""
    rows = np.unique(np.linspace(0, len(data.y) - 1, _SAMPLE_ROWS).astype(int))
    sample, ranks = data.X[rows].astype(np.float64), rankdata(data.y[rows])
    dates, ids, numbers, copies = [], [], [], []
    for k, feature in enumerate(data.features):
        values = sample[:, k]
        if feature.kind == "number" and _copies(values, ranks):
            copies.append(feature.name)
        elif data.time is not None and _same_order(values, data.time[rows]):
            continue
        elif _is_time(feature, values):
            dates.append((len(np.unique(values)), feature.name))
        elif feature.kind == "number" and _numbers_the_rows(data.X[:, k], values, sum(data.counts)):
            numbers.append(feature.name)
        elif predicting and data.groups is None and (count := _repeated_ids(feature, data.X[:, k])):
            ids.append((count, feature.name))
    total = None if copies else container_of(data, rows)
    totals, sentences = [total] if total else [], []
    if dates and data.time is None:
        name = max(dates)[1]
        harm = "models may learn from the future" if predicting else "runs of faults may be missed"
        sentences.append(
            f"{name!r} looks like a time, so {harm}; pass {option('time', name)} (time=)."
        )
    if ids:
        name = max(ids)[1]
        sentences.append(
            f"{name!r} looks like an id that repeats, so models may learn it by heart; if you "
            f"will predict for new ones, pass {option('group', name)} (groups=)."
        )
    for names, what in (
        (numbers, "looks like a row number"),
        (copies, "all but copies the target"),
        (totals, "seems to be computed from the target, and so shares its errors"),
    ):
        if names:
            more = f", as do {len(names) - 1} more" if names[1:] else ""
            drop = option("drop", names[0])
            sentences.append(f"{names[0]!r} {what}{more}; pass {drop} (or leave it out of X).")
    return sentences


def for_comparison(data: Dataset, goal: str | float) -> Iterator[str]:
    if data.example:
        return
    yield from data.warnings
    yield from leaks(data)
    if goal == "typical" and (zeros := float(np.mean(data.y == 0))) > 0.5:
        yield (
            f"{zeros:.0%} of the labels are 0, so the typical value is 0 for most rows; for "
            'amounts and totals, pass --goal mean (goal="mean").'
        )


def warn(sentences: Sequence[str]) -> None:
    """Warn the caller of the public function that calls this one."""
    for sentence in sentences:
        warnings.warn(sentence, UserWarning, stacklevel=3)


def _words(name: str) -> list[str]:
    """Split names such as "orderDate", "PatientID" and "user_id"."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _same_order(values: Array, time: Array) -> bool:
    return bool((np.diff(values[time.argsort()]) >= 0).all())


def _is_time(feature: Feature, values: Array) -> bool:
    values, words = values[~np.isnan(values)], _words(feature.name)
    if feature.kind == "text" or len(np.unique(values)) < 3:  # too few to split by
        return False
    if feature.kind == "date" or _DATE_WORDS.intersection(words):
        return True
    named = len(words) == 1 and words[0] in _PERIOD_WORDS
    return named and bool(np.mean(np.diff(values) >= 0) >= _IN_ORDER)


def _numbers_the_rows(column: Array, sample: Array, rows: int) -> bool:
    def distinct(values: Array) -> bool:
        return len(np.unique(values)) == len(values)

    whole = (sample == sample.round()).all()
    return bool(whole and np.ptp(sample) < _DENSE * rows and distinct(sample) and distinct(column))


def _repeated_ids(feature: Feature, column: Array) -> int:
    """Return how many ids the column holds, if it holds ids and they repeat."""
    words = _words(feature.name)
    named = bool(words) and words[-1] in _ID_WORDS
    if not named and feature.kind != "text":
        return 0
    values = column[~np.isnan(column)]
    # Text is coded without gaps, which spares a sort.
    count = int(values.max()) + 1 if feature.kind == "text" else len(np.unique(values))
    many = count >= max(_FEWEST_UNNAMED_IDS, len(values) / _MOST_ROWS_PER_ID)
    many |= named and count >= _FEWEST_NAMED_IDS
    repeats = count <= (1 - _LEAST_REPEATED) * len(values)
    return count if many and repeats and (values == values.round()).all() else 0


def _copies(values: Array, label_ranks: Array) -> bool:
    present = ~np.isnan(values)
    if present.mean() < _CLOSEST:
        return False
    values, label_ranks = values[present], label_ranks[present]
    whole = _rank_correlation(values, label_ranks)
    if not _WORTH_A_LOOK < abs(whole) < _COPY:
        return abs(whole) >= _COPY
    gaps = np.abs(rankdata(np.sign(whole) * values) - rankdata(label_ranks))
    closest = gaps.argsort(kind="stable")[: int(_CLOSEST * len(gaps))]
    return abs(_rank_correlation(values[closest], label_ranks[closest])) >= _COPY


def _rank_correlation(values: Array, labels: Array) -> float:
    if min(len(np.unique(values)), len(np.unique(labels))) < _FEWEST_COPIED_VALUES:
        return 0.0
    return float(np.corrcoef(rankdata(values), rankdata(labels))[0, 1])
