"""`compare`, and the result that it returns."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import delayed

from boosthuber._comparison.experiment import Options, installed_boosters, run_task, tasks
from boosthuber._comparison.processes import run_all
from boosthuber._comparison.results import Study
from boosthuber._comparison.screening import JUDGES, judge
from boosthuber._comparison.verdict import decide
from boosthuber._reports import html, terminal
from boosthuber._reports.outputs import write_whole
from boosthuber._tables.datasets import DEFAULT_MAX_ROWS, FEWEST_ROWS, Dataset, InputError
from boosthuber._tables.frames import from_arrays

if TYPE_CHECKING:
    import pandas


class Comparison:
    """The result of `compare`. It prints as tables and a verdict."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self._studies = studies

    @property
    def records(self) -> list[dict[str, Any]]:
        """One dictionary per method, booster, corruption and share, averaged over the splits."""
        return [record for study in self._studies for record in study.records()]

    @property
    def verdict(self) -> str:
        """The winner, its lead, the share of labels that look wrong, and the code to use."""
        return str(decide(self._studies))

    @property
    def suspects(self) -> list[int]:
        """The positions, from 0, of the rows whose labels look wrong, the most suspect first."""
        study = self._studies[0]
        return [int(place) for place in study.data.places[study.suspects()]]

    def to_frame(self) -> "pandas.DataFrame":
        """Return `records` as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.records)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML page."""
        write_whole(Path(path), html.page(self._studies))

    def __repr__(self) -> str:
        return terminal.render(self._studies)


def compare(
    X: Any,
    y: Any,
    *,
    boosters: Sequence[str] | None = None,
    objectives: Sequence[str] = Options.objectives,
    corruptions: Sequence[str] = Options.corruptions,
    shares: Sequence[float] = Options.shares,
    repeats: int = Options.repeats,
    seed: int = Options.seed,
    drop: Sequence[Any] = (),
    max_rows: int | None = DEFAULT_MAX_ROWS,
    jobs: int = -1,
    progress: bool = False,
) -> Comparison:
    """Compare our objectives with the built-in ones on your data, as it is and with outliers added.

    Args:
        X: a NumPy array, a pandas or Polars frame, or a sparse matrix. Text and dates are fine.
        y: the labels. Rows whose label is NaN are skipped and counted.
        boosters: "lightgbm", "xgboost"; by default all that are installed.
        objectives: ours, by the names that `RobustBoostRegressor` takes for `loss`.
        corruptions: the kinds of fault to inject; none if empty.
        shares: the fractions of rows to spoil.
        repeats: how many random splits to average over.
        seed: seeds the sample, the splits and the faults.
        drop: columns to leave out.
        max_rows: sample larger tables down to this many rows; None uses them all.
        jobs: how many processes to train in; -1 for one per core.
        progress: show progress on standard error.
    """
    chosen = installed_boosters() if boosters is None else boosters
    options = Options(chosen, objectives, corruptions, shares, repeats, seed)
    check_sizes(max_rows, jobs)
    data = from_arrays(X, y, [drop] if isinstance(drop, str) else drop, max_rows, seed)
    return Comparison(run([data], options, jobs, progress))


def check_sizes(max_rows: int | None, jobs: int) -> None:
    if max_rows is not None and max_rows < FEWEST_ROWS:
        raise InputError(f"max_rows must be at least {FEWEST_ROWS}, got {max_rows}")
    if jobs == 0:
        raise InputError("jobs must be a number of processes, or -1 for one per core; got 0")


def run(tables: Sequence[Dataset], options: Options, jobs: int, progress: bool) -> list[Study]:
    studies = []
    for data in tables:
        judgement, trusted = None, np.ones(len(data.y), bool)
        bare = data.without_text()  # the workers need no text
        if not data.example:
            calls = [delayed(judge)(bare, j, options.boosters[0], options.seed) for j in JUDGES]
            judgement, second_opinion = run_all(
                calls, jobs, progress and "Training models to screen the labels"
            )
            trusted = (judgement.scores <= 0) | (second_opinion.scores <= 0)
        calls = [delayed(run_task)(bare, trusted, options, task) for task in tasks(options)]
        description = f"Training on {data.name}" if data.example else "Training"
        batches = run_all(calls, jobs, progress and description)
        studies.append(Study(data, [t for batch in batches for t in batch], judgement, trusted))
    return studies
