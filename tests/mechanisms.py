"""Each mechanism, the setting that switches it off, and a small case that needs it."""

from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from problems import features, robust, truth, wrapper
from shapes import draw, shape, signal

from boosthuber import AutoRobust, Huber
from boosthuber._comparison.corruptions import corrupt
from boosthuber._noise import settings


def on_shape(name, booster="lightgbm"):
    (X, y, _), (new, labels, _) = shape(name), shape(name, seed=1)
    return np.abs(wrapper(booster, AutoRobust()).fit(X, y).predict(new) - labels).mean()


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


def far_group(booster, rows, members):
    errors = []
    for seed in range(3):
        rng, X = np.random.default_rng(seed), features(rows)
        X[:, 0] = np.arange(rows) < members
        y = rng.normal(500 * X[:, 0] + X[:, 1])
        y[::10] += rng.uniform(20, 900, rows // 10)
        errors.append(
            abs(np.median(wrapper(booster, AutoRobust()).fit(X, y).predict(X[:members])) - 500)
        )
    return 1 + np.mean(errors)


def segment_among_slips():
    (X, y, _), (new, _, inside) = shape("segment"), shape("segment", seed=1)
    y[:400] *= 100
    return (
        8 - (wrapper("lightgbm", AutoRobust()).fit(X, y).predict(new) - signal(new))[inside].mean()
    )


def bad_share(X, y):
    model = robust("lightgbm", link="identity", early_stopping=False, max_iter=30).fit(X, y)
    return 0.001 + model.history_["bad_share"].mean()


def bad_share_of_prices(sigma):
    X, s, noise = draw(np.random.default_rng(0), 2000)
    return bad_share(X, np.exp(0.2 * s + sigma * noise))


def bad_share_of_counts():
    return bad_share(*shape("low_counts")[:2])


def noise_that_grows():
    (X, s, noise), (new, wanted, _) = (draw(np.random.default_rng(seed), 3000) for seed in (0, 1))
    model = wrapper("lightgbm", AutoRobust()).fit(X, s + 0.2 * np.exp(1.5 * s) * noise)
    return np.abs(model.predict(new) - wanted).mean()


def hard_corner():
    def labels(X):
        return np.sin(6 * X[:, 0]) + X[:, 1] + 3 * np.maximum(X[:, 2] * X[:, 3] - 0.5, 0)

    errors = []
    for seed in range(3):
        X, new = np.random.default_rng(seed).uniform(size=(2, 1000, 5))
        model = wrapper("lightgbm", AutoRobust(), n_estimators=300).fit(X, labels(X))
        errors.append(np.abs(model.predict(new) - labels(new))[new[:, 2] * new[:, 3] > 0.7].mean())
    return np.mean(errors)


class Mechanism(NamedTuple):
    off: dict
    case: Callable[[], float]
    """Returns an error, which is higher without the mechanism."""
    in_training: bool = True


# fmt: off
MECHANISMS = {
    "votes": Mechanism({"MAX_BAD_SHARE": 1e-200}, partial(with_faults, "lightgbm", "shift", 0.3)),
    "log scale for the noise": Mechanism({"LOG_BEND": 0}, partial(bad_share_of_prices, 1.2)),
    "grids": Mechanism({"GRID_COVERAGE": 2}, bad_share_of_counts),
    "weights by noise": Mechanism(
        {"WEIGHT_POWER": 0}, noise_that_grows),
    "full weight for far bins": Mechanism(
        {"LAGGING_WEIGHT": 0}, partial(far_group, "lightgbm", 4000, 100)),
    "tilt toward the median": Mechanism({"TILT": 0}, partial(off_the_median, 1)),
    "narrow δ for ties": Mechanism({"TIE_POWER": 0}, partial(on_shape, "claims")),
    "allowance for overfitting": Mechanism(
        {"OVERFIT_ALLOWANCE": 0}, hard_corner),
    "lasting pull": Mechanism({"PULL_SHARE": 0}, partial(on_shape, "segment")),
    "full pull at first": Mechanism(
        {"FIRST_PULL_LASTS": 1e-9}, partial(far_group, "xgboost", 400, 50)),
    "a bin's majority is real": Mechanism({"MAJORITY": 0}, partial(far_group, "xgboost", 400, 50)),
    "longer steps": Mechanism({"HELD_BACK": 0}, segment_among_slips),
    "larger leaves in XGBoost": Mechanism(
        {"LEAF_GROWTH": 0}, partial(with_faults, "xgboost", "shift", 0.3)),
    "Huber's narrowing": Mechanism(
        {"HUBER_NARROWING": 0}, partial(with_faults, "xgboost", "shift", 0.2, Huber()), False),
}
# fmt: on


@contextmanager
def without(name):
    """Switch that mechanism off; with None, nothing."""
    with patch.dict(vars(settings), MECHANISMS[name].off if name else {}):
        yield


def harm(name):
    """Return the case's error without the mechanism, over that with it."""
    with_it = MECHANISMS[name].case()
    with without(name):
        return MECHANISMS[name].case() / with_it
