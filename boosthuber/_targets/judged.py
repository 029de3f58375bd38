"""Rows with the verdicts on their labels, and the labels as each kind of model gets them."""

from typing import Any, NamedTuple

from boosthuber._estimation.data import Data, InMemory
from boosthuber._labels.assessment import Verdicts, set_aside
from boosthuber._utilities.arrays import Array


class Judged(NamedTuple):
    data: Data
    verdicts: Verdicts
    columns: InMemory
    outliers: str
    """The estimator's parameter."""

    def take(self, rows: Array) -> "Judged":
        verdicts = Verdicts(*(column[rows] for column in self.verdicts))
        return self._replace(data=self.data.take(rows), verdicts=verdicts)

    @property
    def aside(self) -> Any:
        return set_aside(self.verdicts.reasons, self.outliers)

    @property
    def doubted(self) -> Any:
        """A mask of the flagged labels that count, and that the user has not asked to keep."""
        return (self.verdicts.reasons > 0) & ~self.aside & (self.outliers == "auto")

    def counted(self) -> Data:
        return without(self.data, self.aside)

    def undoubted(self) -> Data:
        return without(self.data, self.aside | self.doubted)


def without(data: Data, rows: Any) -> Data:
    """Those rows lose their weight, and get a label that overflows nothing."""
    return data.only(~rows)._replace(y=data.y * ~rows) if rows.any() else data
