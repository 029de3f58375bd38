"""Damage and clean cost of the objectives and the estimator, and the estimator's intervals."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import boosthuber
from benchmarks.publishing import machine, markdown, publish
from benchmarks.references import built_in_errors, error_on_test, train, trees
from benchmarks.suites import SEEDS, SUITES, Cell, cells, prepare
from boosthuber._boosters.registry import BOOSTER_NAMES
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe

AUTO, ESTIMATOR = "`AutoRobust()`", "`RobustBoostRegressor()`"
CONVEX = [boosthuber.Huber(), boosthuber.PseudoHuber(), boosthuber.LogCosh()]
COVERAGE = 0.8


def bare_error(cell: Cell, booster: str, objective: boosthuber.Objective) -> float:
    data = prepare(cell)
    model = train(booster, Recipe(objective, None), Data(*data.train[:2]), data.clean_validation)
    return error_on_test(model.predict, data)


def interval_score(bounds: np.ndarray, labels: np.ndarray) -> float:
    """Winkler's score: the width, plus each miss times 2 / (1 - coverage)."""
    low, high = bounds.T
    misses = np.maximum(low - labels, 0) + np.maximum(labels - high, 0)
    return float(np.mean(high - low + 2 / (1 - COVERAGE) * misses))


def measure_estimator(cell: Cell, booster: str) -> dict[str, float]:
    data, model = prepare(cell), boosthuber.RobustBoostRegressor(trees(booster))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*typical value is 0|Training ended")
        model.fit(*data.train[:2], None, *data.dirty_validation[:2])
    return {ESTIMATOR: error_on_test(model.predict, data)}


def measure(suite: str, cell: Cell, booster: str) -> dict:
    figures = built_in_errors(suite, cell, booster)
    figures[AUTO] = bare_error(cell, booster, boosthuber.AutoRobust())
    if suite == "gross":
        figures |= {f"`{o!r}`": bare_error(cell, booster, o) for o in CONVEX}
    else:
        figures |= measure_estimator(cell, booster)
    return {"suite": suite, **cell._asdict(), "booster": booster, **figures}


def excess(ratios: pd.Series) -> str:
    return f"{np.expm1(np.log(ratios).mean()):.1%}"


def damage(runs: pd.DataFrame, method: str) -> str:
    errors = runs[method]
    if method not in ("L1", "L2"):  # without positive labels, a recipe on log y falls back on y
        errors = errors.fillna(runs["L2" if method == "Tweedie" else "L1"])
    ratios = errors / runs.prescient
    return f"{excess(ratios[runs.share > 0])} ({excess(ratios[runs.share == 0])})"


def over(runs: pd.DataFrame, method: str, reference: str, by: list[str]) -> pd.Series:
    """Return the geometric mean of one method's error over another's, in each group of runs."""
    return np.exp(np.log(runs[method] / runs[reference]).groupby([runs[k] for k in by]).mean())


def wins(runs: pd.DataFrame, method: str, reference: str) -> str:
    ratios = over(runs, method, reference, ["table", "fault", "share"])
    return f"{(ratios > 1).sum()} of {len(ratios)}"


def worst_table(runs: pd.DataFrame) -> str:
    ratios = over(runs[runs.share == 0], AUTO, "L1", ["table"])
    return f"{ratios.max() - 1:.1%} ({ratios.idxmax().replace('_', ' ')})"


def table(title: str, runs: pd.DataFrame, rows: dict) -> str:
    columns = {
        f"{suite}, {BOOSTER_NAMES[booster]}"
        if runs.suite.nunique() > 1
        else BOOSTER_NAMES[booster]: part
        for (suite, booster), part in runs.groupby(["suite", "booster"])
    }
    lines = ([name, *map(figure, columns.values())] for name, figure in rows.items())
    return markdown([title, *columns], lines)


def damages(*methods: str) -> dict:
    names = {"rival": "the best built-in, in hindsight"}
    return {
        names.get(m, m if "`" in m else f"built-in {m}"): lambda runs, m=m: damage(runs, m)
        for m in methods
    }


def publish_all(runs: pd.DataFrame) -> None:
    everyday, gross = runs[runs.suite != "gross"], runs[runs.suite == "gross"]
    rows = damages("L2", "L1", "L1 on log y", "rival", AUTO, ESTIMATOR)
    publish("everyday", table("Damage (clean cost)", everyday, rows) + f"\n\n{machine()}")
    rows = damages("L1", "rival", *(f"`{o!r}`" for o in CONVEX), AUTO)
    publish("gross", table("Damage (clean cost)", gross, rows))
    rows = {
        f"Cells in which built-in L1 beats {AUTO}": lambda runs: wins(runs, AUTO, "L1"),
        "Its worst clean table, against L1": worst_table,
        "Cells in which L1 on log y beats the estimator": lambda runs: wins(
            runs, ESTIMATOR, "L1 on log y"
        ),
        "Cells in which the best built-in does": lambda runs: wins(runs, ESTIMATOR, "rival"),
    }
    publish("wins", table("", everyday, rows))


def main(seeds: int = SEEDS) -> None:
    todo = [(s, cell, b) for s in SUITES for cell in cells(s, seeds) for b in BOOSTER_NAMES]
    publish_all(pd.DataFrame(Parallel(-1, batch_size=2)(delayed(measure)(*job) for job in todo)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    main(parser.parse_args().seeds)
