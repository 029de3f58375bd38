"""Whatever the table's shape, the audit's answers hold together."""

import warnings

import numpy as np
import pandas as pd
import pytest

import boosthuber

LABELS = {
    "amounts": lambda rng, level: np.exp(level + rng.normal(0, 0.1, len(level))),
    "signed": lambda rng, level: level + rng.normal(size=len(level)),
    "exact": lambda rng, level: level.round(1) + (np.arange(len(level)) == 0),
    "counts": lambda rng, level: 1.0 * rng.poisson(np.exp(level)),
    "claims": lambda rng, level: np.exp(level) * (np.arange(len(level)) % 9 == 0),
    "flags": lambda rng, level: 1.0 * (np.arange(len(level)) % 20 == 0),
    "far from zero": lambda rng, level: 1e12 + level + rng.normal(size=len(level)),
}


def drawn(seed):
    rng = np.random.default_rng(seed)
    rows, count = rng.choice([40, 200, 1500]), rng.choice([1, 2, 3, 12, 100])
    shop = np.arange(rows) % count if rng.random() < 0.7 else rng.integers(count, size=rows)
    steps = [np.arange(rows) // count, rng.integers(3, size=rows), rng.random(rows) * 1e3]
    day = steps[rng.integers(3)]
    X = pd.DataFrame({"shop": np.where(rng.random(rows) < 0.02, None, shop.astype(str) + "s_")})
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(day, "D") if rng.random() < 0.5 else day
    X["x"] = np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows))
    y = list(LABELS.values())[seed % len(LABELS)](rng, rng.normal(size=count)[shop])
    y[rng.random(rows) < rng.choice([0, 0.05])] = rng.choice([-999, 0, 1e300, np.nan])
    if rng.random() < 0.5:
        y[(shop == 0) & (abs(day - day.mean()) < day.std() / 4)] = rng.choice([0, 7, 1e6, -99])
    roles = {"time": "day"} if rng.random() < 0.8 and np.ptp(day) else {}
    roles |= {"groups": "shop"} if rng.random() < 0.25 and count > 1 else {}
    roles |= {"sample_weight": rng.integers(9, size=rows)} if rng.random() < 0.2 else {}
    return X, y, roles


@pytest.mark.parametrize("seed", range(21))
def test_any_panel(seed):
    X, y, roles = drawn(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        found = boosthuber.audit(X, y, **roles).to_frame()[~np.isnan(y)]
    assert np.isfinite(found[["score", "expected", "low", "high", "suggested"]]).all(axis=None)
    assert (found.low <= found.expected).all()
    assert (found.expected <= found.high).all()
    assert (found.wrong == (found.reason != "")).all()
    good = found[~found.wrong]
    assert (good.suggested == good.label).all()
    assert found.suggested.between(good.label.min(), good.label.max()).all()
