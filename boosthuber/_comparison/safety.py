"""Which contenders must not be recommended, however low their measured error."""

import numpy as np

from boosthuber._comparison.experiment import Trial, take
from boosthuber._comparison.goals import TITLES
from boosthuber._comparison.results import CLEAN, Contender, Study
from boosthuber._comparison.splitting import rows_of
from boosthuber._utilities.arrays import Array

_WILDEST = 5  # rows of each kind: enough to hold the worst, too few to change what is learned
_MOST_HARM = 1.2  # times the error; a few more rows move it by some percent by chance
_TOTAL_SLACK = 0.05  # by which a total may be further off than the best; test totals are noisy


def objection(study: Study, contender: Contender) -> str | None:
    """Return why the contender is unfit for the user's table, if it is."""
    if study.goal.name == "mean" and study.goal.amounts:
        totals = study.figures(CLEAN, "total")
        if abs(totals[contender] - 1) > min(abs(t - 1) for t in totals.values()) + _TOTAL_SLACK:
            return f"its predictions add up to {totals[contender]:.2f} of the true total"
    if not len(wild := _wildest(study)):
        return None
    before, after = _errors_around(wild, study, study.summaries[contender, CLEAN].middle)
    if after <= _MOST_HARM * before:
        return None
    return (
        f"trained with the wildest labels too, its {TITLES[study.goal.error]} goes from "
        f"{before:.4g} to {after:.4g}"
    )


def _errors_around(wild: Array, study: Study, trial: Trial) -> tuple[float, float]:
    """Return the trial's error without and with the `wild` rows among its training rows.

    The user will train on every row, and a wild one may have been outside every split's training.
    """
    split, rows = study.splits[trial.task.repeat], rows_of(study.data)
    tested = split.test[study.trusted[split.test]]
    unseen = np.setdiff1d(tested, wild)
    test = take(rows, unseen if len(unseen) else tested)
    before, after = (
        study.goal.measure(test, trial.model.fit(take(rows, places)).predict(test.X))
        for places in (split.training, np.union1d(split.training, wild))
    )
    return before[study.goal.error], after[study.goal.error]


def _wildest(study: Study) -> Array:
    """Return the most suspect rows, and the wrong ones furthest above and below the expected."""
    if study.found is None:
        return np.empty(0, int)
    data, suspects = study.data, study.found.suspects()
    if data.weights is not None:
        suspects = suspects[data.weights[suspects] > 0]
    by_miss = suspects[np.argsort(data.y[suspects] - study.found.expected[suspects])]
    return np.unique(np.r_[suspects[:_WILDEST], by_miss[:_WILDEST], by_miss[-_WILDEST:]])
