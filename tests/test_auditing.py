"""Wrong labels are found, explained and repaired."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from problems import wrapper

import boosthuber
from benchmarks.shapes import draw, shape
from boosthuber._audit import judging


def prices(rows=4000):
    X, s, noise = draw(np.random.default_rng(0), rows)
    return X, np.round(200_000 * np.exp(0.4 * s + 0.15 * noise))


def test_clean_labels_give_no_finding():
    X, y = prices()
    found = boosthuber.audit(X, y)
    assert found.findings == ["The audit found nothing: no label looks wrong."]
    assert_array_equal(found.suggested, y)
    assert set(found.reason) == {""}
    assert np.mean((found.low <= y) & (y <= found.high)) == pytest.approx(0.95, abs=0.01)


def test_slips_and_flipped_signs_are_repaired_exactly(booster):
    X, true = prices()
    y = true * np.r_[np.repeat([10, 100, 0.01, -1], 20), np.ones(3920)]
    y[80:85] = true[80:85] * 3.3 + 0.37
    found = boosthuber.audit(X, y, estimator=wrapper(booster))
    assert_array_equal(found.suggested[:80], true[:80])
    assert found.reason[:81:20].tolist() == [
        "10 times too large",
        "100 times too large",
        "100 times too small",
        "sign flipped",
        "far above the expected range",
    ]
    assert found.suggested[80] == found.expected[80] == pytest.approx(true[80], rel=0.5)
    assert found.findings[:3] == [
        "40 labels look 10 or 100 times too large.",
        "20 labels look 100 times too small.",
        "20 labels have their sign flipped.",
    ]
    assert found.wrong[85:].sum() <= 4


def with_placeholder(marked_share, falsely_marked):
    rng = np.random.default_rng(0)
    X, s, noise = draw(rng, 8000)
    y, unknown = np.exp(0.7 + 0.5 * s + 0.1 * noise), np.arange(8000) < 1500
    X[rng.random(8000) < np.where(unknown, marked_share, falsely_marked), 7] = -99
    return X, np.where(unknown, -99, y), y


def test_a_placeholder_is_wrong_though_a_feature_hints_at_it():
    X, y, true = with_placeholder(0.8, 0.02)
    found = boosthuber.audit(X, y)
    assert set(found.reason[:1500]) == {"placeholder"}
    assert found.findings[0] == "1,500 labels are exactly −99, far from all others."
    model = boosthuber.RobustBoostRegressor(max_iter=100).fit(X, y)
    assert model.outliers_[:1500].all()
    assert np.abs(model.predict(X) / true - 1)[:1500].mean() < 0.15


@pytest.mark.parametrize("value", [-99, 1, 0])
def test_a_placeholder_below_widely_spread_prices(value):
    X, y = prices()
    y = y**2 / 1e5
    y[np.random.default_rng(1).random(len(y)) < 0.05] = value
    assert_array_equal(boosthuber.audit(X, y).reason == "placeholder", y == value)


@pytest.mark.parametrize("others", [1, 4, 30])
def test_nearly_constant_labels(others):
    X, _ = prices(300)
    found = boosthuber.audit(X, 5.0 * (np.arange(300) < others))
    assert not found.wrong[others:].any()


def test_a_round_number_in_a_long_tail_is_no_placeholder():
    X, s, noise = draw(np.random.default_rng(0))
    y = np.exp(0.1 * s + noise)
    y[y > 20] = 35
    assert not boosthuber.RobustBoostRegressor(max_iter=20).fit(X, y).outliers_.any()


def test_real_zeros_rank_by_how_little_the_features_predict_them():
    X, y = prices()
    expected, stray = X[:, 7] < 0.3, (X[:, 7] > 0.5) & (np.arange(4000) % 100 == 0)
    found = boosthuber.audit(X, y * ~(expected | stray))
    assert not found.wrong[expected | stray].any()
    assert found.score[stray].min() > np.median(found.score[expected]) + 1.5


def test_a_repeated_value_that_the_features_account_for_is_real():
    X, y, _ = with_placeholder(1, 0)
    assert not boosthuber.audit(X, y).wrong[:1500].any()


@pytest.mark.parametrize(
    ("share", "by_feature", "wrong"), [(0.03, 0, 1), (0.03, 1, 0), (0.2, 0, 0)]
)
def test_zeros_are_wrong_only_if_rare_and_unpredicted(share, by_feature, wrong):
    X, y = prices()
    zero = np.random.default_rng(1).random(len(y)) < (
        (X[:, 7] < 2 * share) / 2 if by_feature else share
    )
    found = boosthuber.audit(X, y * ~zero)
    assert found.wrong[zero].mean() == wrong
    assert ("--missing-label 0" in found.findings[-1]) == (share == 0.2)
    assert (f"{zero.sum():,} labels" in "".join(found.findings)) == (not by_feature)


@pytest.mark.parametrize("name", ["counts", "claims"])
def test_ordinary_zeros_get_no_hint(name):
    assert "--missing-label" not in str(boosthuber.audit(*shape(name)[:2]))


def weather(rng):
    """A year of hourly temperatures, and readings that give them within about a degree."""
    hours = np.arange(8700)
    fronts = np.convolve(rng.normal(size=8799), np.hanning(100), "valid")
    y = 55 - 22 * np.cos(hours / 1394) + 4 * np.sin(hours * np.pi / 12) + fronts
    dryness = rng.uniform(0, 20, 8700)
    X = np.column_stack([y - dryness + rng.normal(0, 0.7, 8700), dryness, hours % 24, hours // 24])
    return X, y, np.datetime64("2013-01-01T00") + hours


def test_a_small_offset_is_found():
    X, y, _ = weather(np.random.default_rng(0))
    off = np.random.default_rng(1).random(len(y)) < 0.05
    found = boosthuber.audit(X, y + 12 * off)
    assert found.wrong[off].mean() > 0.9
    assert found.wrong[~off].mean() < 0.002


def test_runs_of_faults_are_found_given_the_time():
    X, y, time = weather(np.random.default_rng(0))
    runs = (np.array([800, 2950, 4300, 6100, 7700])[:, None] + np.arange(120)).ravel()
    y[runs] += 12
    found = boosthuber.audit(X, y, time=time)
    assert found.wrong[runs].mean() > 0.9 > 0.5 > boosthuber.audit(X, y).wrong[runs].mean()
    assert any("from 2013-05-03" in line and "lie 12 above" in line for line in found.findings)


def test_a_wrong_group_is_found_given_the_groups():
    X, y = prices()
    X[:, 7] = shop = np.arange(4000) % 80
    y[shop == 40] *= 100
    assert boosthuber.audit(X, y, groups=shop).wrong[shop == 40].all()
    assert boosthuber.audit(X, y).wrong[shop == 40].mean() < 0.7


def test_every_row_of_a_sampled_table_is_judged_and_rare_groups_are_spared(monkeypatch):
    monkeypatch.setattr(judging, "SAMPLE_SIZE", 2000)
    X, y = prices(60_000)
    X[:, 7] = rare = np.arange(60_000) % 1000 == 1
    y[rare] *= 30
    y[::500] *= 100
    found = boosthuber.audit(X, y)
    assert found.wrong[::500].all()
    assert found.wrong[rare].mean() <= 0.05


def test_frames_missing_labels_and_wild_ones():
    X, y = prices(1000)
    frame = pd.DataFrame(X, index=np.arange(1000) + 5).assign(town=np.resize(["a", "b"], 1000))
    y[[3, 4, 5]] = np.nan, 1e300, -1e300
    table = boosthuber.audit(frame, y, sample_weight=np.resize([1, 2, 0], 1000)).to_frame()
    assert table.index[table.wrong].tolist() == [9, 10]
    assert table.loc[8, ["score", "expected", "suggested"]].isna().all()
    assert table.reason[9] == "far above the expected range"


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (20, {}, "at least 30"),
        (100, {"time": np.arange(5)}, "time must have a value for each"),
        (100, {"groups": np.zeros(100)}, "at least 2 groups"),
        (100, {"sample_weight": np.arange(100) < 3}, "30 rows with weight"),
        (100, {"estimator": "lightgbm"}, "estimator must be an LGBMRegressor"),
    ],
)
def test_bad_input(rows, arguments, message):
    with pytest.raises(ValueError, match=message):
        boosthuber.audit(*prices(rows), **arguments)
