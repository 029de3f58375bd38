"""The comparison's `Use:` line is the model that was measured, and a safe one."""

import numpy as np
import pytest
from problems import features
from sklearn.metrics import mean_absolute_error, mean_tweedie_deviance

import boosthuber
from boosthuber._comparison.code import code_for
from boosthuber._comparison.models import ESTIMATOR
from boosthuber._comparison.options import Options
from boosthuber._comparison.results import CLEAN, Contender
from boosthuber._comparison.safety import objection
from boosthuber._comparison.study import run_study
from boosthuber._comparison.verdict import decide
from boosthuber._estimation.data import Data
from boosthuber._tables.frames import from_arrays
from boosthuber.objectives import OBJECTIVES

pytestmark = pytest.mark.slow
ROWS = 400


def pasted(line):
    namespace = {}
    exec(line, namespace)
    return namespace["model"]


def study_of(data, booster, goal="typical", objectives=("auto",), **more):
    settings = {"corruptions": [], "repeats": 1, "jobs": 1, "goal": goal} | more
    return run_study(data, Options([booster], objectives, **settings), None)


def amounts(kind):
    X, rng = features(ROWS), np.random.default_rng(1)
    y = np.exp(11 + X[:, 0] + rng.normal(0, 0.2, ROWS))
    if kind == "plain":
        return from_arrays(X, y)
    y[::9], y[[5, 6, 7]], y[[10, 11, 12]] = 0, 1e300, -1e9
    return from_arrays(X, y, weight=rng.uniform(1, 3, ROWS), time=rng.permutation(ROWS))


@pytest.mark.parametrize("kind", ["plain", "wild"])
@pytest.mark.parametrize("goal", ["typical", "mean"])
def test_every_possible_winner_has_its_reported_error(booster, goal, kind):
    data = amounts(kind)
    objectives = list(OBJECTIVES) if goal == "typical" else ["auto"]
    study = study_of(data, booster, goal, objectives)
    ((training, _, test),) = study.splits
    test, reported = test[study.trusted[test]], study.figures(CLEAN)
    rivals = {"typical": {"L1 on log y", "tuned Huber"}, "mean": {"Tweedie", "Poisson"}}[goal]
    assert {"L2", "L1", ESTIMATOR, *rivals} < {contender.method for contender in reported}
    for contender, error in reported.items():
        model = pasted(code_for(study.summaries[contender, CLEAN].middle.model, data))
        given = {"sample_weight": data.weights}
        given |= {"time": data.time} if contender.method == ESTIMATOR else {}
        given = {name: values[training] for name, values in given.items() if values is not None}
        model.fit(data.X[training], data.y[training], **given)
        if kind == "wild" and contender.method == "L2":
            continue  # it trains, and its error is astronomical
        labels, predictions = data.y[test], model.predict(data.X[test])
        weights = None if data.weights is None else data.weights[test]
        if goal == "typical":
            found = mean_absolute_error(labels, predictions, sample_weight=weights)
        elif predictions.min() > 0:
            found = mean_tweedie_deviance(labels, predictions, sample_weight=weights, power=1.5)
        else:  # which scikit-learn refuses
            found = study.goal.measure(Data(None, labels, weights), predictions)["deviance"]
        assert found == pytest.approx(error, rel=1e-4), contender


def test_the_line_stands_for_all_splits(booster):
    data = amounts("plain")
    study = study_of(data, booster, repeats=3)
    model = pasted(decide([study]).code)
    errors = [
        mean_absolute_error(
            data.y[test], model.fit(data.X[rows], data.y[rows]).predict(data.X[test])
        )
        for rows, _, test in study.splits
    ]
    assert np.mean(errors) == pytest.approx(min(study.figures(CLEAN).values()), rel=0.05)


@pytest.mark.parametrize("wild", [1e11, 1e300, -1e300])
def test_one_wild_label_does_not_wreck_the_advice(booster, wild):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1))
    y = 70_000 + 10_000 * x[:, 0] + rng.laplace(0, 2000, 1000)
    y[17] = wild
    result = boosthuber.compare(x, y, boosters=booster, corruptions=[], repeats=1, jobs=1)
    model = pasted(result.verdict.split("Use: ")[1]).fit(x, y)
    assert result.suspects[0] == 17
    assert np.abs(model.predict(x) - 70_000 - 10_000 * x[:, 0]).mean() < 1500


def test_a_wild_label_that_no_split_trained_on_rules_out_squared_error():
    X, rng = features(1000), np.random.default_rng(0)
    y = X[:, 0] + rng.uniform(-2, 2, 1000)  # light tails, on which squared error is best
    sample = study_of(from_arrays(X, y), "lightgbm", max_rows=500).sample
    l2 = Contender("lightgbm", "L2")
    assert objection(study_of(from_arrays(X, y), "lightgbm", max_rows=500), l2) is None
    y[np.setdiff1d(np.arange(1000), sample)[0]] = 1e11
    study = study_of(from_arrays(X, y), "lightgbm", max_rows=500)
    study.summaries[l2, CLEAN].figures["mae"] = 0.99 * min(study.figures(CLEAN).values())
    verdict = decide([study])
    assert "built-in L2 in LightGBM, which is ruled out" in verdict.sentences[0]
    assert np.abs(pasted(verdict.code).fit(X, y).predict(X)).max() < 5
