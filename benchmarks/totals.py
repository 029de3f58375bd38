"""Whether `target="mean"` keeps the money of long-tailed real tables, and drops that of slips."""

from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.publishing import markdown, publish
from benchmarks.references import MAX_ROUNDS, PATIENCE, trees
from benchmarks.suites import SEEDS, Cell, prepare
from boosthuber import RobustBoostRegressor
from boosthuber._boosters.registry import BOOSTER_NAMES, library_of
from boosthuber._estimation.candidates import mean_recipes
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import TWEEDIE_POWER
from boosthuber._estimation.trainer import Trainer, Validation
from boosthuber._formulas import errors

# fmt: off
TABLES = ["medical_costs", "card_spending", "wages", "college", "household_income", "donations",
          "injury_claims", "patents", "doctor_visits"]
# fmt: on
SLIPPED = 0.01


def measure(table: str, seed: int, booster: str) -> dict:
    data = prepare(Cell(table, "none", 0.0, seed))
    (X, y, _), test, validation = data.train, data.test, data.clean_validation
    model = RobustBoostRegressor(trees(booster), target="mean")
    figures = {"table": table, "booster": booster}
    figures["clean"] = model.fit(X, y, None, *validation[:2]).predict(X).sum() / y.sum()
    if min(y.min(), validation.y.min(), test.y.min()) >= 0:
        recipes = mean_recipes(Data(X, y), "auto", signed=False)
        deviance = partial(errors.deviance, mean=y.mean(), power=TWEEDIE_POWER)
        trainer = Trainer(library_of(trees(booster)), MAX_ROUNDS, PATIENCE)
        fits = (
            trainer.train(r, Data(X, y), Validation(validation, deviance)).trees for r in recipes
        )
        best = min(deviance(test.y, fit.predict(test.X)).mean() for fit in fits)
        figures["deviance"] = deviance(test.y, model.predict(test.X)).mean() / best
    for factor in (1, 100, 1000):
        dirty = y * np.where(np.random.default_rng(seed).random(len(y)) < SLIPPED, factor, 1)
        figures[f"capped {factor}"] = dirty.clip(max=np.quantile(dirty, 0.99)).sum() / y.sum()
        if factor > 1:
            figures[f"times {factor}"] = model.fit(X, dirty).predict(X).sum() / y.sum()
    return figures


def main() -> pd.DataFrame:
    todo = [(table, seed, b) for table in TABLES for seed in range(SEEDS) for b in BOOSTER_NAMES]
    runs = pd.DataFrame(Parallel(-1)(delayed(measure)(*job) for job in todo))
    by_table = runs.groupby(["booster", "table"]).mean()

    def spread(name: str, booster: str = "lightgbm") -> str:
        values = by_table[name][booster]
        return f"{values.median():.2f} ({values.min():.2f} to {values.max():.2f})"

    rows = [
        ["Total, clean", "clean", "capped 1"],
        ["Total, 1% of labels times 1000", "times 1000", "capped 1000"],
        ["Total, 1% times 100", "times 100", "capped 100"],
        ["Test deviance over the best built-in's, clean", "deviance", ""],
    ]
    table = (
        [title, *(spread(ours, b) for b in BOOSTER_NAMES), capped and spread(capped)]
        for title, ours, capped in rows
    )
    header = ["Median table (range)", *BOOSTER_NAMES.values(), "Capping at the 99% quantile"]
    publish("totals", markdown(header, table))
    return runs


if __name__ == "__main__":
    main()
