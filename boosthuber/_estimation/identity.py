"""Telling rows apart by their content, so that copies of a row are held out together."""

from typing import Any

import numpy as np
from scipy import sparse

from boosthuber._estimation.features import as_matrix
from boosthuber._utilities.arrays import BLOCK, Array, blocks

_OUTVOTING_LABELS = 4  # among rows with the same features; from here on no one label decides
_MOST_COPIES, _MOST_COPIED_SHARE = 10, 0.01  # more equal rows than both are a kind of row


def _mixed(bits: Array, column: Array | int) -> Array:
    """Stored models hold these hashes, so the multipliers belong to the format. 0 stays 0."""
    keys = bits * (np.uint64(2) * np.uint64(column) + np.uint64(0x9E3779B97F4A7C15))
    keys ^= keys >> np.uint64(29)
    keys *= np.uint64(0xBF58476D1CE4E5B9)
    return keys ^ (keys >> np.uint64(32))


def _bits(values: Array) -> Array:
    """Every zero and every NaN gets one pattern."""
    return np.where(np.isnan(values), np.float32(np.nan), values + np.float32(0)).view(np.uint32)


def feature_keys(X: Any) -> Array:
    """Return a hash of each row's features, the same in any container and precision."""
    matrix = as_matrix(X)
    if hasattr(matrix, "indptr"):
        sums = np.r_[np.uint64(0), _mixed(_bits(matrix.data), matrix.indices).cumsum()]
        return np.diff(sums[matrix.indptr])
    keys, (rows, columns) = np.empty(len(matrix), np.uint64), matrix.shape
    for some in blocks(rows, BLOCK // columns + 1):
        keys[some] = _mixed(_bits(matrix[some]), np.arange(columns)).sum(axis=1)
    return keys


def _row_keys(features: Array, labels: Array) -> Array:
    return _mixed(features.astype(np.uint64), 0) + _mixed((labels + 0.0).view(np.uint64), 1)


def first_copies(features: Array, labels: Array) -> Array:
    """Return a mask that leaves out each row with the same key and label as an earlier one."""
    first = np.zeros(len(labels), bool)
    first[np.unique(_row_keys(features, labels), return_index=True)[1]] = True
    return first


def unit_keys(X: Any, labels: Array) -> Array:
    """Return a key for each row, the same for those that a split must not part.

    Those are identical rows, and the few rows that share their features. Where many do, as under
    a single category, every model needs some of them.
    """
    features = feature_keys(X)
    _, cells, sizes = np.unique(features, return_inverse=True, return_counts=True)
    if len(sizes) == len(labels):
        return features
    different = np.bincount(cells[first_copies(features, labels)])
    keys = np.where(different[cells] < _OUTVOTING_LABELS, features, _row_keys(features, labels))
    _, units, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    crowded = sizes[units] > max(_MOST_COPIES, _MOST_COPIED_SHARE * len(labels))
    return keys + crowded * np.arange(len(labels), dtype=np.uint64)


def numbered(keys: Array) -> Array:
    """Number the keys in the order of their first rows, so that their bits decide nothing."""
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(keys), bool)
    is_first[firsts] = True
    return (is_first.cumsum() - 1)[firsts][inverse]


def names_groups(X: Any, groups: Array) -> bool:
    """Whether a category, a whole number or one-hot columns among the features tell the group."""
    _, firsts, groups, sizes = np.unique(groups, True, True, True)
    matrix, indicated = sparse.csc_matrix(as_matrix(X)), set()
    for k in range(matrix.shape[1]):
        stored = slice(*matrix.indptr[k : k + 2])
        cells, own = matrix.data[stored], groups[matrix.indices[stored]]
        if len(own) and len(own) == sizes[own[0]] and (own == own[0]).all():
            indicated.add(own[0])
        if len(own) >= len(groups) - sizes.max() and (cells == cells.round()).all():
            column = matrix[:, [k]].toarray()[:, 0]
            if (column == column[firsts][groups]).all() and len(set(column[firsts])) == len(sizes):
                return True
    return len(indicated) >= len(sizes) - 1
