"""The patterns among the wrong labels, a sentence each."""

from collections.abc import Iterator

import numpy as np

from boosthuber._labels.categories import Category
from boosthuber._labels.reasons import (
    ABOVE,
    BELOW,
    CODE,
    FIRST_SLIP,
    LONE_ABOVE,
    LONE_BELOW,
    REPEATED,
    SIGN,
)
from boosthuber._labels.slips import POWERS
from boosthuber._noise.shape import FEWEST_REPEATS
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array

NOTHING = "The audit found nothing: no label looks wrong."
_FEWEST_IN_A_RUN = 8
_RUN_CHANCE = 0.001  # that scattered faults would lie as close together
_LINK_CHANCE = 0.3  # that a scattered fault has another within a run's longest gap
_LONGEST_GAP = 30  # rows in time order; enough for one faulty sensor among a few dozen
_MOST_RUNS, _MOST_VALUES = 10, 5  # that get a sentence of their own


def number(value: float, digits: int = 12) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.15g}".replace("-", "\N{MINUS SIGN}", rounded < 0)


def _labels(count: int | np.integer, singular: str, plural: str, adjective: str = "") -> str:
    return (
        f"{count:,} {adjective}label {singular}"
        if count == 1
        else f"{count:,} {adjective}labels {plural}"
    )


def findings(
    data: Dataset, codes: Array, expected: Array, categories: list[Category], zero_share: float
) -> list[str]:
    """`zero_share` is that of zeros which count as real, but could also stand for "unknown"."""
    alike = {REPEATED: CODE, LONE_ABOVE: ABOVE, LONE_BELOW: BELOW}
    codes = np.select([codes == code for code in alike], list(alike.values()), codes.astype(int))
    left = codes.copy()  # each wrong label is told of once
    sentences = []
    for rows, sentence in (*_placeholders(data.y, codes), *_runs(data, codes, expected)):
        left[rows] = 0
        sentences.append(sentence)
    sentences += _slips(left)
    if count := np.count_nonzero(left == SIGN):
        sentences.append(f"{_labels(count, 'has its', 'have their')} sign flipped.")
    for code, what in ((ABOVE, "above"), (BELOW, "below")):
        if count := np.count_nonzero(left == code):
            lie = _labels(count, "lies", "lie", "other " * bool(sentences))
            sentences.append(f"{lie} far {what} the expected range.")
    if count := np.count_nonzero(left == CODE):
        sentences.append(f"{_labels(count, 'looks', 'look', 'more ')} like a placeholder.")
    sentences = sentences or [NOTHING]
    sentences += (_category(data, category, expected) for category in categories[:_MOST_VALUES])
    if zero_share:
        sentences.append(
            f"{np.count_nonzero(data.y == 0):,} labels ({zero_share:.0%}) are 0, and count as "
            "real; if that means unknown, pass --missing-label 0 or leave those rows out."
        )
    return sentences


def _category(data: Dataset, category: Category, expected: Array) -> str:
    feature, rows = data.features[category.column], data.X[:, category.column] == category.value
    cells = data.text_of(np.flatnonzero(rows)[:1])
    value = cells.get(feature.name, [number(category.value + feature.origin, 7)])[0]
    return (
        f"The {np.count_nonzero(rows):,} rows with {feature.name} {value} lie near "
        f"{number(category.centre, 3)}, where {number(np.median(expected[rows]), 3)} was expected. "
        "They count as real, and get no repair."
    )


def _placeholders(labels: Array, codes: Array) -> Iterator[tuple[Array, str]]:
    marked = codes == CODE
    values, counts = np.unique(labels[marked], return_counts=True)
    for k in np.argsort(-counts, kind="stable")[:_MOST_VALUES]:
        are = _labels(counts[k], "is", "are")
        far = "far from all others" if counts[k] >= FEWEST_REPEATS else "like a placeholder"
        yield marked & (labels == values[k]), f"{are} exactly {number(values[k])}, {far}."


def _slips(codes: Array) -> Iterator[str]:
    counts = np.bincount(codes, minlength=FIRST_SLIP + len(POWERS))[FIRST_SLIP:]
    for sign, what in ((1, "large"), (-1, "small")):
        found = {abs(k): n for k, n in zip(POWERS, counts, strict=True) if n and k * sign > 0}
        if found:
            *others, last = (f"{10**k:,}" for k in found)
            factors = f"{', '.join(others)} or {last}" if others else last
            yield f"{_labels(sum(found.values()), 'looks', 'look')} {factors} times too {what}."


def _runs(data: Dataset, codes: Array, expected: Array) -> list[tuple[Array, str]]:
    """Return the stretches of time in which unexplained labels are off to one side."""
    if data.time is None:
        return []
    order, runs = data.time.argsort(kind="stable"), []
    for code, side in ((ABOVE, "above"), (BELOW, "below")):
        positions = np.flatnonzero(codes[order] == code)
        if len(positions) < _FEWEST_IN_A_RUN:
            continue
        rate = len(positions) / len(order)
        gap = min(max(_LINK_CHANCE // rate, 1), _LONGEST_GAP)
        linked = 1 - (1 - rate) ** gap
        for run in np.split(positions, np.flatnonzero(np.diff(positions) > gap) + 1):
            by_chance = len(positions) * linked ** (len(run) - 1)
            if len(run) >= _FEWEST_IN_A_RUN and by_chance < _RUN_CHANCE:
                rows = order[run]
                first, last = (data.time_text(data.time[rows[k]]) for k in (0, -1))
                when = f"of {first}" if first == last else f"from {first} to {last}"
                off = number(abs(np.median(data.y[rows] - expected[rows])), 2)
                runs.append((rows, f"{len(rows):,} labels {when} lie {off} {side} the expected."))
    return sorted(runs, key=lambda run: -len(run[0]))[:_MOST_RUNS]
