"""Choosing the rows to use, and accounting for all the others."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boosthuber._columns.interpreting import Column
from boosthuber._estimation.data import Data
from boosthuber._tables.datasets import Dataset, RowCounts
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError, counted

_REASONS = {
    "blank": "with every cell blank",
    "totals": "of totals",
    "placeholder": "with a placeholder for a label",
    "no_label": "without a label",
    "no_time": "without a time",
    "no_weight": "without a weight",
}


class Roles(NamedTuple):
    """The columns that say something about each row other than its features."""

    labels: Column
    time: Column | None = None
    group: Column | None = None
    weight: Column | None = None


class ChosenRows(NamedTuple):
    places: Array
    counts: RowCounts
    labels: Column
    time: Column | None
    groups: Array | None
    weights: Array | None
    notes: list[str]


def rows_of(data: Dataset) -> Data:
    return Data(data.X, data.y, data.weights, data.groups, data.time)


def is_placeholder(labels: Array, placeholders: Sequence[float]) -> Array:
    wanted = np.array(placeholders, np.float64)
    with np.errstate(over="ignore"):
        # Labels that were stored in float32 hold -99.9 as -99.90000153.
        if len(wanted) and np.array_equal(labels.astype(np.float32), labels, equal_nan=True):
            wanted = wanted.astype(np.float32)
    return np.isin(labels, wanted)


def choose_rows(roles: Roles, unwanted: Mapping[str, Array], fewest_rows: int) -> ChosenRows:
    """Choose the usable rows. `unwanted` holds masks under the names that `RowCounts` has.

    If `fewest_rows` is 0, nothing is to be learned from them, and any rows will do.
    """
    needed = {"no_label": roles.labels, "no_time": roles.time, "no_weight": roles.weight}
    masks = {**unwanted, **{why: np.isnan(c.values) for why, c in needed.items() if c is not None}}
    usable, skipped = np.ones(len(roles.labels.values), bool), {}
    for reason in (reason for reason in _REASONS if reason in masks):
        skipped[reason] = int(np.count_nonzero(usable & masks[reason]))
        usable &= ~masks[reason]
    _check_values(roles, usable)
    places = np.flatnonzero(usable)
    count = len(places)
    if count < fewest_rows:
        raise InputError(
            f"too few rows: {count} can be used, and at least {fewest_rows} are needed"
            + (f"; skipped {_listed(skipped)}" if any(skipped.values()) else "")
        )
    counts = RowCounts(count, **skipped)

    labels = roles.labels.only(places)
    y = labels.values
    if fewest_rows and y.min() == y.max():
        raise InputError(f"every label is {y[0]:g}, so there is nothing to predict")
    time = None if roles.time is None else roles.time.only(places)
    weights = None if roles.weight is None else roles.weight.values[places]
    if fewest_rows and weights is not None and not weights.any():
        raise InputError("every weight is 0, so there is nothing to learn from")
    notes, groups = _sentences(counts, skipped), None
    if roles.group is not None:
        values = roles.group.values[places]
        groups = np.unique(values, return_inverse=True)[1]
        if nameless := np.count_nonzero(np.isnan(values)):
            notes.append(f"Took {counted(nameless, 'row')} without a group as one more group.")
    return ChosenRows(places, counts, labels, time, groups, weights, notes)


def _check_values(roles: Roles, usable: Array) -> None:
    for role, column in (("label", roles.labels), ("time", roles.time), ("weight", roles.weight)):
        if column is None:
            continue
        wrong, allowed = np.isinf(column.values), "finite"
        if role == "weight":
            wrong, allowed = wrong | (column.values < 0), "finite and not negative"
        if (wrong := wrong & usable).any():
            row = wrong.argmax()
            raise InputError(
                f"the {role} in row {row + 1} is {column.values[row]:g}, but must be {allowed}"
            )


def _listed(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{counted(n, 'row')} {_REASONS[why]}" for why, n in skipped.items() if n)


def _sentences(counts: RowCounts, skipped: Mapping[str, int]) -> list[str]:
    sentences, usable = [], counts.used
    if any(skipped.values()):
        sentences.append(f"Skipped {_listed(skipped)}, which leaves {usable:,} of {sum(counts):,}.")
    if skipped.get("placeholder") == 0:
        sentences.append("No label equals a given placeholder.")
    return sentences
