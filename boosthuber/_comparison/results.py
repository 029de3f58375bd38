"""The trials of one table, summed up over the repeated splits."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from boosthuber._comparison.experiment import AS_IT_IS, PRESCIENT, Trial
from boosthuber._comparison.screening import Judgement
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array

BOOSTER_NAMES = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}


class Contender(NamedTuple):
    booster: str
    method: str


class Cell(NamedTuple):
    corruption: str
    share: float


CLEAN = Cell(AS_IT_IS, 0.0)


def margin(values: Array) -> float:
    """Return half the width of the mean's 95% t interval; NaN for a single value."""
    if len(values) < 2:
        return math.nan
    return float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values)))


class Summary:
    """One contender in one cell."""

    def __init__(self, trials: list[Trial]) -> None:
        self.trials = sorted(trials, key=lambda trial: trial.repeat)
        self.maes = np.array([trial.mae for trial in self.trials])
        rmses = np.array([trial.rmse for trial in self.trials])
        self.mae, self.mae_margin = float(self.maes.mean()), margin(self.maes)
        self.rmse, self.rmse_margin = float(rmses.mean()), margin(rmses)
        self.rounds = round(float(np.mean([trial.rounds for trial in trials])))
        self.seconds = float(np.mean([trial.seconds for trial in trials]))


@dataclass(frozen=True)
class Study:
    """All that was measured on one table."""

    data: Dataset
    trials: list[Trial]
    judgement: Judgement | None
    trusted: Array

    @cached_property
    def summaries(self) -> dict[tuple[Contender, Cell], Summary]:
        kinds = dict.fromkeys(t.corruption for t in self.trials)
        injected = [kind for kind in kinds if kind not in (AS_IT_IS, PRESCIENT)]
        grouped = defaultdict(list)
        for trial in self.trials:
            for kind in injected if trial.method == PRESCIENT else [trial.corruption]:
                grouped[Contender(trial.booster, trial.method), Cell(kind, trial.share)].append(
                    trial
                )
        return {key: Summary(trials) for key, trials in grouped.items()}

    @property
    def contenders(self) -> list[Contender]:
        in_order = dict.fromkeys(contender for contender, _ in self.summaries)
        return sorted(in_order, key=lambda contender: contender.booster)

    @property
    def injected(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(cell for _, cell in self.summaries) if cell != CLEAN]

    def suspects(self) -> Array:
        """Return the indices of the rows whose labels look wrong, the most suspect first."""
        scores = np.zeros(0) if self.judgement is None else self.judgement.scores
        return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]

    def records(self) -> list[dict[str, Any]]:
        figures = ("mae", "mae_margin", "rmse", "rmse_margin", "rounds", "seconds")
        return [
            {"dataset": self.data.name, **contender._asdict(), **cell._asdict()}
            | {name: _finite_or_none(getattr(summary, name)) for name in figures}
            for (contender, cell), summary in self.summaries.items()
        ]


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
