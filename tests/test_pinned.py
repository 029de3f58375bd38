"""Seeded predictions recorded before the package was rearranged. They must not change."""

from pathlib import Path

import numpy as np
import pytest
from problems import XGBOOST_VERSION, standard, wrapper

from boosthuber import RobustBoostRegressor
from boosthuber.objectives import OBJECTIVES

PINS = Path(__file__).with_name("pinned.npz")


def predictions(booster, name):
    X, y = standard(30, 1000, rows=1500)
    y[X[:, 0] > 0.9] += 5000
    if name in OBJECTIVES:
        return wrapper(booster, OBJECTIVES[name](), n_estimators=40).fit(X, y).predict(X[:200])
    return RobustBoostRegressor(wrapper(booster), target=name).fit(X, y).predict(X[:200])


NAMES = [*OBJECTIVES, "typical", "mean"]


@pytest.mark.skipif(XGBOOST_VERSION != (3, 5), reason="trees differ between releases")
@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_unchanged(booster, name):
    np.testing.assert_allclose(predictions(booster, name), np.load(PINS)[f"{booster} {name}"])
