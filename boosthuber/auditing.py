"""`audit`, and the result that it returns."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boosthuber._audit.examination import FEWEST_ROWS, Examination, examine
from boosthuber._labels.reasons import REASONS
from boosthuber._reports import cautions, html, terminal
from boosthuber._reports.outputs import write_text
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.frames import from_arrays

if TYPE_CHECKING:
    import pandas

_COLUMNS = ("label", "wrong", "score", "expected", "low", "high", "reason", "suggested")


class Audit:
    """What `audit` found. Each array has an entry for every row that was passed in.

    A row that could not be judged, for want of a label, a time or a weight, has NaN in each.

    Attributes:
        wrong: a mask of the labels that are probably wrong.
        score: above 0 for those; it grows with the log of the label's distance.
        expected: the typical good label, from models that have not seen the row.
        low: the lower end of the range that holds 95% of good labels.
        high: its upper end.
        reason: why the label is wrong; empty for a good one.
        suggested: the repaired label if the fault is known, the expected one for other wrong
            labels, and the label itself for good ones.
        findings: the patterns, a sentence each.
        warnings: on columns that give the label away or were hard to read, a sentence each.
    """

    def __init__(self, data: Dataset, found: Examination, warnings: Sequence[str], X: Any) -> None:
        is_pandas = hasattr(X, "iloc") and not hasattr(X, "__dask_graph__")
        self._data, self._found, self._index = data, found, X.index if is_pandas else None
        self.label, self.score = self._in_place(data.y), self._in_place(found.score)
        self.expected, self.suggested = map(self._in_place, (found.expected, found.suggested))
        self.low, self.high = self._in_place(found.low), self._in_place(found.high)
        self.wrong: NDArray[np.bool_] = self.score > 0
        self.findings, self.warnings = found.findings, list(warnings)

    def _in_place(self, values: NDArray[Any], missing: float = np.nan) -> NDArray[Any]:
        rows = sum(self._data.counts)
        if len(values) == rows:
            return values
        everyone = np.full(rows, missing, values.dtype)
        everyone[self._data.places] = values
        return everyone

    @cached_property
    def reason(self) -> NDArray[np.object_]:
        return np.array(REASONS, object)[self._in_place(self._found.codes, 0)]

    def to_frame(self) -> "pandas.DataFrame":
        """Return the arrays as a pandas DataFrame, with the index of `X` if it has one."""
        import pandas

        return pandas.DataFrame({name: getattr(self, name) for name in _COLUMNS}, self._index)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML page."""
        write_text(Path(path), html.audit_page(self._data, self._found, self.warnings))

    def __repr__(self) -> str:
        lines = [*self._data.notes, *terminal.as_warnings(self.warnings), *self.findings]
        return "\n".join(map(terminal.printable, lines))


def audit(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    estimator: Any = None,
) -> Audit:
    """Find the labels that are wrong, why, and what they should be.

    Args:
        X: an array, a pandas, Polars or Arrow table, or a sparse matrix. Text and dates are fine.
        y: the labels. Rows whose label is NaN are skipped.
        sample_weight: a value for each row, or the name of a column; so are the next two.
        groups: each group is also judged as a whole, by a model that has not seen it.
        time: numbers or dates. Labels are then judged by their series, and by the other series at
            that time.
        estimator: an `LGBMRegressor`, `XGBRegressor` or `RobustBoostRegressor` whose settings to
            use. It is not fitted or changed.

    >>> rng = np.random.default_rng(0)
    >>> area = rng.uniform(30, 200, (1000, 1))
    >>> price = (3000 * area[:, 0] * rng.lognormal(0, 0.1, 1000)).round()
    >>> price[7] *= 100
    >>> found = audit(area, price)
    >>> found.findings
    ['1 label looks 100 times too large.']
    >>> bool(found.suggested[7] == price[7] / 100)
    True
    """
    data = from_arrays(X, y, time=time, group=groups, weight=sample_weight, fewest_rows=FEWEST_ROWS)
    link, threads = "auto", None
    if hasattr(estimator, "outlier_score"):  # a RobustBoostRegressor
        estimator, link, threads = estimator.estimator, estimator.link, estimator.n_jobs
    cautions.warn(doubts := cautions.for_audit(data))
    return Audit(data, examine(data, estimator, link=link, threads=threads), doubts, X)
