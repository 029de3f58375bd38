"""`model.audit`: new labels are checked row by row and as a batch, with no training."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cars import cars, fitted
from numpy.testing import assert_allclose, assert_array_equal
from problems import robust, standard
from reports import Page
from scipy import sparse

import boosthuber


def of_the_batch(found):
    return [each for each in found.findings if each.startswith(("The labels", "Of the labels"))]


@pytest.mark.parametrize("target", ["typical", "mean", (0.9, 0.1, 0.5)], ids=str)
def test_rows_get_a_range_a_reason_and_a_repair(booster, target, tmp_path):
    model, (X, true) = fitted(booster, target, "log"), cars(400, seed=3)
    X.index += 1000
    y = true.copy()
    y[:4] = 100 * y[0], y[1] / 100, -999, np.nan
    found = model.audit(X, y)
    assert isinstance(found, boosthuber.Audit)
    reasons = ["100 times too large", "100 times too small", "placeholder", ""]
    assert found.reason[:4].tolist() == reasons
    assert_array_equal(found.suggested[:2], true[:2])
    assert found.suggested[2] == pytest.approx(true[2], rel=0.4)
    assert found.to_frame().index[found.wrong].tolist() == [1000, 1001, 1002]
    assert 0.9 < np.mean((found.low <= y) & (y <= found.high)) < 0.995
    known = X["km [odometer]"].notna()
    assert_allclose(found.score[known], model.outlier_score(X, y)[known])
    assert np.isnan(found.score[3])
    assert "Skipped 1 row without a label" in str(found)
    assert not of_the_batch(found)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(model)).audit(X, y).to_frame(), found.to_frame()
    )
    if target == "typical":
        found.write_report(tmp_path / "out.html")
        assert {X["make"].iloc[0], "100 times too large"} <= set(Page(tmp_path / "out.html").text)


def test_a_row_is_judged_alike_in_any_company(booster):
    model, (X, y) = fitted(booster, "typical", "log"), cars(20, seed=3)
    y = np.r_[100 * y[0], np.nan, y[2:]]
    X.loc[2, "make"] = "Tesla"
    alone = pd.concat(model.audit(X[k : k + 1], y[k : k + 1]).to_frame() for k in range(4))
    pd.testing.assert_frame_equal(alone, model.audit(X, y).to_frame()[:4])
    assert model.audit(X[:2], [None, "n/a"]).findings == [
        "The audit found nothing: no row has a label."
    ]


def test_a_new_category_or_gap_may_be_like_any_known_one(booster):
    model, (X, y) = fitted(booster, "typical", "log"), cars(300, seed=3)
    new = X.assign(make="Tesla")
    assert model.audit(new, y).wrong.mean() < 0.01
    assert model.audit(new, 1000 * y).wrong.mean() > 0.9
    assert model.audit(X.assign(sold=pd.NaT), y).wrong.mean() < 0.01
    # A column that says nothing of the price is no excuse.
    assert model.audit(X.assign(colour="teal"), 10 * y).wrong.mean() > 0.95


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda y, noise: 2 * y, r"The labels lie 2\.0 times above the expected"),
        (lambda y, noise: y / 3, r"The labels lie 3\.0 times below the expected"),
        (lambda y, noise: 1.2 * y, r"The labels lie (19|2\d)% above"),
        (
            lambda y, noise: y * np.exp(0.25 * noise),
            r"Of the labels, \d\d% fall outside their 95% range",
        ),
    ],
)
def test_findings_on_the_batch(booster, change, finding):
    X, y = cars(200, seed=3)
    found = fitted(booster, "typical", "log").audit(
        X, change(y, np.random.default_rng(0).normal(size=200))
    )
    assert pd.Series(found.findings[:1]).str.match(finding).all()


def test_claims_that_double_beside_zeros():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4000, 2))
    y = (rng.random(4000) < 0.2) * 1000 * (1 + X[:, 0]) * rng.lognormal(0, 0.4, 4000)
    model = robust("lightgbm", target="mean").fit(X[:3000], y[:3000])
    assert not of_the_batch(model.audit(X[3000:], y[3000:]))
    assert model.audit(X[3000:], 2 * y[3000:]).findings[0].startswith("The labels other than 0 lie")


def test_faults_in_training_do_not_widen_the_range():
    X, y = standard(rows=3000)
    y[150:300] += 30
    model = robust("lightgbm").fit(sparse.csr_matrix(X[::2]), y[::2])
    found = model.audit(sparse.csc_matrix(X[1::2]), y[1::2])
    assert found.wrong[:150].all()
    assert np.median(found.high - found.low) < 4
    shifted = model.audit(X[301::2], y[301::2] - 2).findings[0]
    assert shifted in [f"The labels lie {size} below the expected." for size in (1.9, 2, 2.1)]


def test_bad_input_is_named():
    model, (X, y) = fitted("lightgbm", "typical", "log"), cars(5)
    with pytest.raises(ValueError, match="a value for each of X's 5 rows"):
        model.audit(X, y[:4])
    with pytest.raises(ValueError, match="row 2 is inf"):
        model.audit(X, np.array([1, np.inf, 1, 1, 1]))
    with pytest.raises(ValueError, match="missing:\n- make"):
        model.audit(X.drop(columns="make"), y)
