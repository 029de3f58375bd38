"""A quick gate: a few seeded cells with tight bounds."""

import pytest
from mechanisms import with_faults

from boosthuber import AutoRobust, Huber

# (objective, fault, share): the MAE in LightGBM and in XGBoost, 6% above what was measured
BOUNDS = {
    (AutoRobust(), "shift", 0): (0.145, 0.184),
    (AutoRobust(), "shift", 0.3): (0.176, 0.277),
    (AutoRobust(), "mixed", 0.25): (0.180, 0.205),
    (AutoRobust(), "mirror", 0.15): (0.174, 0.227),
    (Huber(), "noise", 0.2): (0.186, 0.207),
}


@pytest.mark.slow
@pytest.mark.parametrize("cell", BOUNDS, ids=str)
def test_cells_keep_their_accuracy(booster, cell):
    objective, fault, share = cell
    assert with_faults(booster, fault, share, objective) < BOUNDS[cell][booster == "xgboost"]
