"""The comparison's sample, and its training, validation and test rows in each repeat."""

from typing import NamedTuple

import numpy as np

from boosthuber._comparison.options import MOST_REPEATS, Options
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.splits import hold_out
from boosthuber._tables.datasets import FEWEST_ROWS, Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError

_TEST_SHARE = 0.25
_VALIDATION_SHARE = 0.2  # of the rest, which makes 60/15/25
_NEW_GROUPS_SHARE = 0.5  # of the latest rows; in a panel, training loses as many groups
_FEWEST_TRAINING_ROWS = 20  # LightGBM's smallest leaf


class Split(NamedTuple):
    """Ascending places in the `Dataset`."""

    training: Array
    validation: Array
    test: Array


def sample_places(data: Dataset, options: Options) -> Array:
    """Return the places of at most `max_rows` rows that have weight."""
    numbered = _numbered(data)
    sample = InMemory().sample(numbered, options.max_rows or len(data.y), options.seed)
    if len(sample.y) < FEWEST_ROWS:
        raise InputError(
            f"too few rows: {len(sample.y)} have weight, and at least {FEWEST_ROWS} are needed"
        )
    return _places(sample)


def make_splits(data: Dataset, sample: Array, options: Options) -> list[Split]:
    rows = _numbered(data).take(sample)
    if data.groups is None and data.time is None:  # copies of a row stay together
        rows = rows._replace(groups=rows_of(data).take(sample).units())
    try:
        return [_split(rows, repeat, options) for repeat in range(options.repeats)]
    except ValueError as error:
        role = "rows" if data.groups is None else "groups"
        role = role if data.time is None else "different times"
        role += " or groups" * (data.time is not None and data.groups is not None)
        raise InputError(f"too few {role} to keep training, validation and test apart") from error


def _split(rows: Data, repeat: int, options: Options) -> Split:
    def held(rows: Data, share: float) -> Array:
        return hold_out(InMemory(), rows, share, options.seed * MOST_REPEATS + repeat)

    if rows.time is not None and repeat:  # each repeat stops the clock a little earlier
        rows = rows.take(~held(rows, _TEST_SHARE * repeat / options.repeats))
    tested = held(rows, _TEST_SHARE)
    known, test = rows.take(~tested), rows.take(tested)
    if rows.time is not None and rows.groups is not None:
        if len(np.unique(rows.groups[tested])) > 1:
            test = test.take(held(test._replace(time=None), _NEW_GROUPS_SHARE))
        known = rows.take(~tested & ~np.isin(rows.groups, np.asarray(test.groups)))
    if len(known.y) < _FEWEST_TRAINING_ROWS:
        raise ValueError("too few rows to train on")
    validated = held(known, _VALIDATION_SHARE)
    held(known.take(~validated), _VALIDATION_SHARE)  # as the estimator must be able to, in turn
    return Split(_places(known)[~validated], _places(known)[validated], _places(test))


def _numbered(data: Dataset) -> Data:
    """Return the rows with their places for features, which are cheaper to take."""
    return rows_of(data)._replace(X=np.arange(len(data.y))[:, None])


def _places(numbered: Data) -> Array:
    return numbered.X[:, 0]
