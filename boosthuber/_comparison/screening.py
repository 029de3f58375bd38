"""Which of the user's own labels look wrong, judged by models that never saw them."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._comparison.contenders import BuiltIn, Rows, Settings, train
from boosthuber._comparison.experiment import metric_for
from boosthuber._estimation.data import InMemory
from boosthuber._estimation.scaling import Scaling
from boosthuber._estimation.suspects import Suspects
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array
from boosthuber.objectives import AutoRobust

_FOLDS = 4
# Ours finds the suspects. A test row is set aside only if the built-in finds it too, so that our
# objectives do not choose the rows on which they are marked.
JUDGES = (AutoRobust(), BuiltIn("l1"))


class Judgement(NamedTuple):
    expected: Array
    """The out-of-fold prediction of each label."""
    scores: Array
    """The log of the odds that the label is wrong."""


def judge(data: Dataset, objective: Any, booster: str, seed: int) -> Judgement:
    columns = InMemory()
    scaling = Scaling.of(*columns.sample(None, data.y))
    y = scaling.scaled(data.y)
    places = np.random.default_rng(seed).permutation(len(y))
    folds, stopping = places % _FOLDS, places // _FOLDS % 6 == 0
    predictions = np.empty(len(y))
    for fold in range(_FOLDS):
        rows, validation = (
            Rows(data.X[part], y[part])
            for part in ((folds != fold) & ~stopping, (folds != fold) & stopping)
        )
        model = train(booster, objective, rows, validation, Settings(), metric_for(booster))
        predictions[folds == fold] = model.predict(data.X[folds == fold])
    suspects = Suspects(*columns.sample(None, y, predictions), tied=scaling.tied)
    return Judgement(
        scaling.centre + scaling.spread * predictions, suspects.log_odds(y, predictions)
    )
