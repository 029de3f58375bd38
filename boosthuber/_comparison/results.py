"""The trials of one table, summed up over the repeated splits."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from boosthuber._audit.examination import Examination
from boosthuber._comparison.experiment import Trial
from boosthuber._comparison.goals import Goal
from boosthuber._comparison.models import PRESCIENT
from boosthuber._comparison.options import AS_IT_IS
from boosthuber._comparison.splitting import Split
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array


class Contender(NamedTuple):
    booster: str
    method: str


class Cell(NamedTuple):
    corruption: str
    share: float


CLEAN = Cell(AS_IT_IS, 0.0)
ERROR_RANGE = (1e-150, 1e150)  # so that an exact or a broken model has a finite ratio


def margin(values: Array) -> float:
    """Return half the width of the mean's 95% t interval; NaN for a single value."""
    if len(values) < 2:
        return math.nan
    with np.errstate(over="ignore", invalid="ignore"):  # a model that broke has infinite errors
        deviation = values.std(ddof=1)
    return float(stats.t.ppf(0.975, len(values) - 1) * deviation / math.sqrt(len(values)))


class Summary:
    """One contender in one cell."""

    def __init__(self, trials: list[Trial]) -> None:
        self.trials = sorted(trials, key=lambda trial: trial.task.repeat)
        self.figures: dict[str, float] = {}
        for name in trials[0].figures:
            values = self.by_split(name)
            self.figures |= {name: float(values.mean()), f"{name}_margin": margin(values)}
        self.figures["rounds"] = round(float(np.mean([trial.rounds for trial in trials])))
        self.figures["seconds"] = float(np.mean([trial.seconds for trial in trials]))

    def by_split(self, figure: str) -> Array:
        return np.array([trial.figures[figure] for trial in self.trials])

    @property
    def middle(self) -> Trial:
        """The trial with the median number of rounds, whose model stands for them all."""
        return sorted(self.trials, key=lambda trial: trial.rounds)[len(self.trials) // 2]


@dataclass(frozen=True)
class Study:
    """All that was measured on one table."""

    data: Dataset
    """Every row, whether it is in the sample or not."""
    found: Examination | None
    """The audit of `data`. The examples have none."""
    trusted: Array
    """A mask of the rows whose labels have no named fault."""
    sample: Array
    splits: list[Split]
    goal: Goal
    trials: list[Trial]

    @cached_property
    def summaries(self) -> dict[tuple[Contender, Cell], Summary]:
        kinds = dict.fromkeys(trial.task.corruption for trial in self.trials)
        injected = [kind for kind in kinds if kind not in (AS_IT_IS, PRESCIENT)]
        grouped = defaultdict(list)
        for trial in self.trials:
            booster, corruption, share, _ = trial.task
            for kind in injected if trial.method == PRESCIENT else [corruption]:
                grouped[Contender(booster, trial.method), Cell(kind, share)].append(trial)
        return {key: Summary(trials) for key, trials in grouped.items()}

    @property
    def contenders(self) -> list[Contender]:
        return list(dict.fromkeys(contender for contender, _ in self.summaries))

    @property
    def boosters(self) -> list[str]:
        return sorted({contender.booster for contender in self.contenders})

    @property
    def injected(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(cell for _, cell in self.summaries) if cell != CLEAN]

    def figures(self, cell: Cell, name: str | None = None) -> dict[Contender, float]:
        """Return a figure of each contender in the cell; by default the goal's error."""
        return {
            contender: summary.figures[name or self.goal.error]
            for (contender, where), summary in self.summaries.items()
            if where == cell
        }

    @property
    def leaves_out(self) -> bool:
        """Whether the errors on all test labels differ from those that rank the contenders."""
        return not all(self.trusted[split.test].all() for split in self.splits)

    def best(self, cell: Cell, name: str, booster: str | None = None) -> Contender:
        """Return the contender with the lowest of that error, in one booster or in any."""
        errors = self.figures(cell, name)
        rivals = (c for c in errors if c.method != PRESCIENT and booster in (None, c.booster))
        return min(rivals, key=errors.__getitem__)

    def excess(
        self, one: Contender, other: Contender, cell: Cell, name: str
    ) -> tuple[float, float]:
        """Return by what share one's error exceeds the other's, and the margin, split by split."""
        ours, theirs = (
            self.summaries[c, cell].by_split(name).clip(*ERROR_RANGE) for c in (one, other)
        )
        shares = (ours - theirs) / theirs.mean()
        return float(shares.mean()), margin(shares)

    def records(self) -> list[dict[str, Any]]:
        records, error = [], self.goal.error
        for (contender, cell), summary in self.summaries.items():
            excess = self.excess(contender, self.best(cell, error), cell, error)
            figures = summary.figures | dict(zip(("excess", "excess_margin"), excess, strict=True))
            records.append(
                {"dataset": self.data.name, **contender._asdict(), **cell._asdict()}
                | {name: x if math.isfinite(x) else None for name, x in figures.items()}
            )
        return records
