"""The table that a comparison or an audit runs on, and the two that are built in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from boosthuber._columns.dates import EPOCH
from boosthuber._columns.readings import Kind
from boosthuber._utilities.arrays import Array

FEWEST_ROWS = 100
DEFAULT_MAX_ROWS = 10_000


class Feature(NamedTuple):
    name: str
    kind: Kind
    origin: float = 0.0
    """Add this to the column of `X` to get the user's numbers, or a date's seconds since 1970."""


class RowCounts(NamedTuple):
    """What became of the user's rows. Each is counted once, so `sum(counts)` is all of them."""

    used: int
    blank: int = 0
    totals: int = 0
    placeholder: int = 0
    no_label: int = 0
    no_time: int = 0
    no_weight: int = 0


@dataclass(frozen=True)
class Dataset:
    name: str
    X: Array
    """Numbers, dates as seconds, and the codes of categories. NaN is missing."""
    y: Array
    places: Array
    """Each row's position in the user's data, counted from 0."""
    features: Sequence[Feature]
    counts: RowCounts
    target: str = "y"
    time: Array | None = None
    """Each row's time as a number, or as seconds since 1970 if `time_is_date`."""
    time_is_date: bool = False
    group_name: str = "group"
    groups: Array | None = None
    weights: Array | None = None
    missing_words: Mapping[str, int] = field(default_factory=dict)
    """How many cells of each column hold something that was taken as missing."""
    notes: Sequence[str] = ()
    """Sentences on all that was left out or not taken at face value."""
    warnings: Sequence[str] = ()
    """Those of them that may bias a result."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The names of the user's columns that hold the "target", "time", "group" or "weight"."""
    unused: Sequence[str] = ()
    """Those of the columns that are neither features nor hold a role."""
    is_plain: bool = False
    """Whether the user's table is known to be one that the boosters take as it is."""
    text_at: Callable[[Array], dict[str, list[str]]] | None = None
    """Looks up the user's cells by place."""
    example: bool = False

    @property
    def categorical(self) -> list[bool]:
        return [feature.kind == "text" for feature in self.features]

    def text_of(self, rows: Array) -> dict[str, list[str]]:
        """Return these rows of `X` and `y` as the user has them, by column."""
        if self.text_at is None:
            return {self.target: [str(label) for label in self.y[rows]]}
        return self.text_at(self.places[rows])

    def time_text(self, time: float) -> str:
        """Return a value of `time` as the user would write it."""
        if not self.time_is_date:
            return f"{time:.15g}"
        return str(EPOCH + timedelta(seconds=float(time))).removesuffix(" 00:00:00")


def examples() -> list[Dataset]:
    """Return scikit-learn's diabetes table (Efron et al., 2004) and Friedman's first problem."""
    from sklearn.datasets import load_diabetes, make_friedman1

    tables = {
        "diabetes": load_diabetes(return_X_y=True),
        "friedman": make_friedman1(2000, noise=1.0, random_state=0),
    }
    datasets = []
    for name, (X, y) in tables.items():
        features = [Feature(str(k), "number") for k in range(X.shape[1])]
        rows = np.arange(len(y))
        datasets.append(
            Dataset(name, X, y, rows, features, RowCounts(len(y)), example=True, is_plain=True)
        )
    return datasets
