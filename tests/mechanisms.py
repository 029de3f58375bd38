"""Small cases that a mechanism of the objectives exists for."""

import numpy as np
import pandas as pd
from problems import features, truth, wrapper
from shapes import draw

from boosthuber import AutoRobust
from boosthuber._comparison.corruptions import corrupt


def with_faults(booster, fault, share, objective=None):
    """Return the MAE against the noiseless function, over three tables."""
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        (X, s, noise), (new, wanted, _) = draw(rng, 2000), draw(rng)
        y = s + 0.2 * noise
        model = wrapper(booster, objective or AutoRobust())
        model.fit(X, corrupt(X, y, fault, share, rng).y)
        errors.append(np.abs(model.predict(new) - wanted).mean())
    return np.mean(errors)


def off_the_median(sigma):
    rng, X = np.random.default_rng(0), features()
    y = truth(X) + 3 * rng.lognormal(0, sigma, len(X))
    return abs(np.mean(wrapper("lightgbm", AutoRobust()).fit(X, y).predict(X) - truth(X) - 3))


def rare_categories(booster, objective, seed):
    """Return the MAE on ten common categories near 100, and thirty rare ones at any level."""
    rng = np.random.default_rng(seed)
    codes = np.arange(40).repeat(np.r_[np.full(10, 300), rng.integers(5, 31, 30)])
    levels = np.r_[rng.normal(100, 10, 10), 100 * np.exp(1.5 * rng.normal(size=30))]
    (X, y), (new, labels) = (
        (
            pd.DataFrame({"kind": pd.Categorical(codes), "x": rng.random(len(codes))}),
            levels[codes] * rng.normal(1, 0.05, len(codes)),
        )
        for _ in range(2)
    )
    params = {"enable_categorical": True} if booster == "xgboost" else {}
    return np.abs(wrapper(booster, objective, **params).fit(X, y).predict(new) - labels).mean()
