"""Far labels that share a category, a group or a period. Slips strike at random, and share none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from boosthuber._audit.keys import FEWEST_IN_A_CATEGORY, GROUPS
from boosthuber._audit.medians import Segments
from boosthuber._estimation.data import Data
from boosthuber._labels.categories import Category, far_categories
from boosthuber._labels.reasons import CODE, RUN, STUCK
from boosthuber._labels.values import LONE
from boosthuber._noise.gaps import FAR, LabelGaps
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, shuffled
from boosthuber._utilities.quantiles import NORMAL_MAD

_LOOKED_AT = 50_000  # rows, among which the labels' gaps and each column's values are seen
_BURSTY, _BEYOND_CHANCE = 0.3, 6  # share with a wrong neighbour; by chance, twice the wrong share
_CHANCE = 1e-6  # that far labels would fill a period by chance
_GROUP_CHANCE = 0.005  # that any of the groups lies so far off by itself
_MAD_EFFICIENCY = 0.37  # degrees of freedom that each value gives a median absolute deviation


class Cluster(NamedTuple):
    column: int
    rows: Array
    """All that share the column's value, or a range of its dates."""
    scatters: bool = False
    """Whether they lie far off to both sides."""


def far_from_all(labels: Array) -> Array:
    """Return a mask of the labels beyond a gap, and ten times off the usual one."""
    some = shuffled(labels)[:_LOOKED_AT]
    sizes, usual = np.abs(labels), np.median(np.abs(some))
    far = LabelGaps.of(some, len(some) / len(labels)).kinds(labels) == FAR
    return far & (usual > 0) & (labels != 0) & ((sizes > LONE * usual) | (sizes < usual / LONE))


def of_categories(data: Dataset, categories: list[Category]) -> list[Cluster]:
    return [Cluster(c.column, np.flatnonzero(data.X[:, c.column] == c.value)) for c in categories]


def in_columns(data: Dataset, far: Array, by_date: bool) -> list[Cluster]:
    """Return the periods, and then the features' values, in which most rows are `far`."""
    if np.count_nonzero(far) < FEWEST_IN_A_CATEGORY:
        return []
    found, left = list(_periods(data, far)) if by_date else [], far.copy()
    for cluster in found:
        left[cluster.rows] = False
    some = data.X[:: len(far) // _LOOKED_AT + 1]
    rows = Data(data.X, data.y).take(left)
    categories = far_categories(rows, left.mean(), lambda count: count(data.X), some)
    return found[:1] + of_categories(data, categories)


def _periods(data: Dataset, far: Array) -> Iterator[Cluster]:
    for k, feature in enumerate(data.features):
        if feature.kind == "date":
            order = data.X[:, k].argsort(kind="stable")
            order = order[~np.isnan(data.X[order, k])]
            # The stretch in which far rows outnumber the others by most.
            lead = np.r_[0, (2.0 * far[order] - 1).cumsum()]
            end = int((lead - np.minimum.accumulate(lead)).argmax())
            rows = order[int(lead[: end + 1].argmin()) : end]
            if len(rows) and len(far) * (4 * far.mean()) ** (len(rows) / 2) < _CHANCE:
                yield Cluster(k, rows)


def in_groups(groups: Array, wrong: Array, residuals: Array) -> list[Cluster]:
    """Return the groups in which most labels are wrong, and that lie off among the groups too."""
    order = groups.argsort(kind="stable")
    segments = Segments.of(groups[order])
    counts, levels = segments.sums(wrong[order]), segments.medians(residuals[order])
    off = np.abs(levels - np.median(levels))
    degrees = max(_MAD_EFFICIENCY * (len(levels) - 1), 1)
    limit = -stdtrit(degrees, _GROUP_CHANCE / len(levels)) * np.median(off) / NORMAL_MAD
    found = (2 * counts > segments.sizes) & (counts >= FEWEST_IN_A_CATEGORY) & (off > limit)
    bounds = segments.bounds
    return [Cluster(GROUPS, order[bounds[k] : bounds[k + 1]]) for k in np.flatnonzero(found)]


def in_bursts(order: Array, codes: Array, high: Array) -> Array:
    """Return the wrong labels beside others of their side, if most come in such bursts.

    A station that is shut for a weekend reads a hundredth of the usual, and yet that is no slip.
    """
    found = [order[:0]]
    for side in (high, ~high):
        marked = (side & (codes > 0) & (codes != RUN) & (codes != STUCK) & (codes != CODE))[order]
        accompanied = marked & (np.r_[False, marked[:-1]] | np.r_[marked[1:], False])
        if accompanied.sum() > max(_BURSTY, _BEYOND_CHANCE * marked.mean()) * marked.sum():
            found.append(order[accompanied])
    return np.concatenate(found)
