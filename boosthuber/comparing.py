"""`compare`, and the result that it returns."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boosthuber._boosters.registry import installed_boosters
from boosthuber._comparison.options import Options
from boosthuber._comparison.reports import html, terminal
from boosthuber._comparison.results import Study
from boosthuber._comparison.study import run_study
from boosthuber._comparison.verdict import decide
from boosthuber._reports import cautions
from boosthuber._reports.outputs import write_text
from boosthuber._reports.terminal import with_progress
from boosthuber._tables.frames import from_arrays

if TYPE_CHECKING:
    import pandas


class Comparison:
    """The result of `compare`. It prints as tables and a verdict.

    Attributes:
        warnings: columns that may leak the label, and a goal that may be wrong, a sentence each.
    """

    def __init__(self, studies: Sequence[Study], warnings: Sequence[str]) -> None:
        self._studies, self._verdict, self.warnings = studies, decide(studies), list(warnings)

    @property
    def records(self) -> list[dict[str, Any]]:
        """One dictionary per method, booster, corruption and share, averaged over the splits."""
        return [record for study in self._studies for record in study.records()]

    @property
    def verdict(self) -> str:
        """The winner, its lead, the share of labels that look wrong, and the code to use."""
        return str(self._verdict)

    @property
    def suspects(self) -> list[int]:
        """The positions, from 0, of the rows whose labels look wrong, the most suspect first."""
        study = self._studies[0]
        return study.data.places[study.found.suspects()].tolist() if study.found else []

    def to_frame(self) -> "pandas.DataFrame":
        """Return `records` as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.records)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML page."""
        write_text(Path(path), html.comparison_page(self._studies, self._verdict, self.warnings))

    def __repr__(self) -> str:
        return terminal.comparison_text(self._studies, self._verdict, self.warnings)


def compare(
    X: Any,
    y: Any,
    *,
    goal: str | float = Options.goal,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    boosters: Sequence[str] | None = None,
    objectives: Sequence[str] = Options.objectives,
    corruptions: Sequence[str] = Options.corruptions,
    shares: Sequence[float] = Options.shares,
    repeats: int = Options.repeats,
    seed: int = Options.seed,
    drop: Sequence[Any] = (),
    max_rows: int | None = Options.max_rows,
    jobs: int = Options.jobs,
    progress: bool = False,
) -> Comparison:
    """Compare our objectives with the built-in ones on your data, as it is and with outliers added.

    Args:
        X: an array, a pandas, Polars or Arrow table, or a sparse matrix. Text and dates are fine.
        y: the labels. Rows whose label is NaN are skipped and counted.
        goal: "typical" compares absolute errors; "mean" compares deviance and totals;
            a number such as 0.9 compares the pinball loss of that quantile.
        sample_weight: a value for each row, or the name of a column; so are the next two.
        groups: the test rows are of groups that training has not seen.
        time: numbers or dates. The test rows are later than the training rows.
        boosters: "lightgbm", "xgboost"; by default all that are installed.
        objectives: ours, by the names that `RobustBoostRegressor` takes for `loss`. For a
            quantile it is always `Quantile`.
        corruptions: the kinds of fault to inject; none if empty.
        shares: the fractions of rows to spoil.
        repeats: how many random splits to average over.
        seed: seeds the sample, the splits and the faults.
        drop: columns to leave out.
        max_rows: compare on a sample of this many rows; None uses them all. All are audited.
        jobs: how many processes to train in; -1 for one per core.
        progress: show progress on standard error.
    """
    chosen = installed_boosters() if boosters is None else boosters
    options = Options(chosen, objectives, corruptions, shares, repeats, seed, goal, max_rows, jobs)
    dropped = [drop] if isinstance(drop, str) else drop
    data = from_arrays(X, y, dropped, time=time, group=groups, weight=sample_weight)
    cautions.warn(warnings := list(cautions.for_comparison(data, goal)))
    study = run_study(data, options, with_progress if progress else None)
    return Comparison([study], warnings)
