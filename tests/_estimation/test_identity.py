"""Copies of a row are held out together, in every split."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from problems import standard
from scipy import sparse

from boosthuber._comparison.options import Options
from boosthuber._comparison.splitting import make_splits
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.identity import feature_keys
from boosthuber._estimation.splits import hold_out, make_folds
from boosthuber._tables.frames import from_arrays

X, Y = standard(rows=300)
ORIGINALS = np.random.default_rng(0).permutation(np.arange(300).repeat(3))


def held_out_by_the_comparison(data):
    table = from_arrays(data.X, data.y)
    split = make_splits(table, np.arange(len(data.y)), Options(["lightgbm"]))[0]
    return sum(k * np.isin(table.places, rows) for k, rows in enumerate(split))


@pytest.mark.parametrize(
    "split",
    [
        lambda data: make_folds(data, 0).numbers,
        lambda data: hold_out(InMemory(), data, 0.2, 0),
        held_out_by_the_comparison,
    ],
    ids=["folds", "validation", "comparison"],
)
def test_copies_stay_together_and_few_kinds_of_row_do_not(split):
    sides = pd.Series(split(Data(X[ORIGINALS], Y[ORIGINALS])))
    assert sides.nunique() > 1 == sides.groupby(ORIGINALS).nunique().max()
    kinds = ORIGINALS % 3
    for labels in (Y[ORIGINALS], 1.0 * kinds):
        assert pd.Series(split(Data(kinds[:, None], labels))).groupby(kinds).nunique().min() > 1


def test_folds_do_not_hang_on_the_labels_bits():
    first, *others = (
        make_folds(Data(X[ORIGINALS] > 0, y[ORIGINALS]), 0).numbers for y in (Y, Y.round(10), 3 * Y)
    )
    assert_array_equal(others, [first, first])


def test_keys_are_the_same_in_any_container():
    rows = np.where(X > 0, X, -0.0)
    rows[::7, 2] = np.nan
    for table in (rows.astype(np.float32), pd.DataFrame(rows), sparse.csc_matrix(rows), rows + 0):
        assert_array_equal(feature_keys(table), feature_keys(rows))
    assert len(set(feature_keys(np.r_[X, X[:, ::-1], -X]))) == 900
