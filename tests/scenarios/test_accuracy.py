"""A quick gate: a few seeded cells with tight bounds."""

import numpy as np
import pytest
from problems import wrapper

from benchmarks.shapes import draw
from boosthuber import AutoRobust, Huber
from boosthuber._comparison.corruptions import corrupt

# (objective, fault, share): the MAE in LightGBM and in XGBoost, 6% above what was measured
BOUNDS = {
    (AutoRobust(), "shift", 0): (0.145, 0.184),
    (AutoRobust(), "shift", 0.3): (0.196, 0.277),
    (AutoRobust(), "mixed", 0.25): (0.180, 0.205),
    (AutoRobust(), "mirror", 0.15): (0.174, 0.227),
    (Huber(), "noise", 0.2): (0.202, 0.207),
}


def with_faults(booster, fault, share, objective):
    """Return the MAE against the noiseless function, over three tables."""
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        (X, s, noise), (new, wanted, _) = draw(rng, 2000), draw(rng)
        y = s + 0.2 * noise
        model = wrapper(booster, objective)
        model.fit(X, corrupt(X, y, fault, share, rng).y)
        errors.append(np.abs(model.predict(new) - wanted).mean())
    return np.mean(errors)


@pytest.mark.parametrize("cell", BOUNDS, ids=str)
def test_cells_keep_their_accuracy(booster, cell):
    objective, fault, share = cell
    assert with_faults(booster, fault, share, objective) < BOUNDS[cell][booster == "xgboost"]
