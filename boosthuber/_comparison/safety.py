"""Which contenders must not be recommended, however low their measured error."""

import numpy as np

from boosthuber._comparison.experiment import take
from boosthuber._comparison.goals import TITLES
from boosthuber._comparison.models import fitted
from boosthuber._comparison.results import CLEAN, Contender, Study
from boosthuber._tables.rows import rows_of
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import amount

_WILDEST = 5  # rows of each kind: enough to hold the worst, too few to change what is learned
_MOST_HARM = 1.2  # times the error; a few more rows move it by some percent by chance
_NEGLIGIBLE = 0.1  # of a constant's error; a nearly exact model's can double by chance
_TOTAL_SLACK = 0.1  # by which a total may be further off than the best; test totals are noisy


def objection(study: Study, contender: Contender) -> str | None:
    """Return why the contender is unfit for the user's table, if it is."""
    if study.goal.name == "mean" and study.goal.amounts:
        totals = study.figures(CLEAN, "total")
        if abs(totals[contender] - 1) > min(abs(t - 1) for t in totals.values()) + _TOTAL_SLACK:
            return f"its predictions add up to {totals[contender]:.2f} of the true total"
    before, after, constant = _without_and_with_the_wildest(study, contender)
    # These errors are on training rows, so they may rise as far as the test error without harm.
    if after <= _MOST_HARM * max(before, study.figures(CLEAN)[contender], _NEGLIGIBLE * constant):
        return None
    return (
        f"the wildest labels take its {TITLES[study.goal.error]} on the other rows from "
        f"{amount(before, 4)} to {amount(after, 4)}"
    )


def _without_and_with_the_wildest(study: Study, contender: Contender) -> list[float]:
    """Return the errors on the good rows of both fits, and that of a constant.

    The user will train on all rows, and a wild one may have missed every split's training.
    """
    model, rows = study.summaries[contender, CLEAN].middle.model, rows_of(study.data)
    wild = _wildest(study)
    others = np.setdiff1d(study.sample, wild)
    good = take(rows, others[study.trusted[others]])
    predictions = [
        *(
            fitted(model, take(rows, part), study.data.categorical).predict(good.X)
            for part in (others, np.union1d(others, wild))
        ),
        np.full(len(good.y), good.y.mean()),
    ]
    return [study.goal.measure(good, values)[study.goal.error] for values in predictions]


def _wildest(study: Study) -> Array:
    """Return the rows furthest from the expected either way, and the most suspect ones."""
    data, found = study.data, study.found
    counted = np.flatnonzero(rows_of(data).counts)
    misses = data.y if found is None else data.y - found.expected
    keys = [misses, -misses] if found is None else [misses, -misses, -found.score]
    return np.unique([counted[key[counted].argpartition(_WILDEST)[:_WILDEST]] for key in keys])
