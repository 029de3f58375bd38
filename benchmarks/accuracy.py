"""Damage, clean cost, early stopping and outlier detection on the accuracy suites."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from sklearn.metrics import f1_score

import boosthuber
from benchmarks.publishing import machine, markdown, publish
from benchmarks.references import built_in_errors, error_on_test
from benchmarks.suites import SUITES, Cell, cells, prepare
from boosthuber._comparison.contenders import BOOSTERS, Rows, Settings, train
from boosthuber._comparison.experiment import metric_for
from boosthuber._comparison.results import BOOSTER_NAMES

SEEDS = 3
AUTO, DIRTY = "AutoRobust()", "AutoRobust(), stopped on corrupted labels"
OURS = [boosthuber.AutoRobust(), boosthuber.Huber(), boosthuber.Tukey(), boosthuber.Cauchy()]
GROSS = ("shift", "tenfold", "sentinel")


def measure(cell: Cell, booster: str) -> dict:
    data = prepare(cell)
    rows = Rows(data.train.X, data.train.y)
    errors = built_in_errors(cell, booster)
    for objective in OURS:
        model = train(booster, objective, rows, data.clean_validation, Settings())
        errors[repr(objective)] = error_on_test(model, data)
    model = train(booster, OURS[0], rows, data.dirty_validation, Settings(), metric_for(booster))
    return {**cell._asdict(), "booster": booster, **errors, DIRTY: error_on_test(model, data)}


def measure_estimator(cell: Cell) -> dict:
    """Fit the default estimator, with the corrupted validation rows given and without them."""
    data = prepare(cell)
    X, y, bad = data.train
    # The default estimator, but on one thread.
    model = boosthuber.RobustBoostRegressor(LGBMRegressor(n_estimators=1000, n_jobs=1))
    X_val, y_val = data.dirty_validation
    given = error_on_test(model.fit(X, y, X_val=X_val, y_val=y_val), data)
    alone = error_on_test(model.fit(X, y), data)
    found = f1_score(bad, model.outliers_) if bad.any() else np.nan
    return {
        **cell._asdict(),
        "given": given,
        "alone": alone,
        "f1": found,
        "flagged": model.outliers_.mean(),
    }


def excess(ratios: pd.Series) -> str:
    return f"{np.expm1(np.log(ratios).mean()):.1%}"


def by_cell(runs: pd.DataFrame, method: str, reference: str) -> pd.Series:
    """Return each cell's geometric mean, over the seeds, of one method's error over another's."""
    logs = np.log(runs[method] / runs[reference])
    return np.exp(logs.groupby([runs.table, runs.fault, runs.share]).mean())


def cell_name(table: str, fault: str, share: float) -> str:
    return f"{table}, {share:.0%} {fault}" if share else f"{table}, clean"


def damage(runs: pd.DataFrame, method: str) -> str:
    ratios = runs[method] / runs.prescient
    return f"{excess(ratios[runs.share > 0])} ({excess(ratios[runs.share == 0])})"


def worst_cell(runs: pd.DataFrame) -> str:
    ratios = by_cell(runs, AUTO, "rival")
    return f"{ratios.max():.2f} ({cell_name(*ratios.idxmax())})"


def publish_objectives(suites: dict[str, pd.DataFrame]) -> None:
    columns = {
        f"{suite}, {BOOSTER_NAMES[booster]}": runs[runs.booster == booster]
        for suite, runs in suites.items()
        for booster in BOOSTERS
    }

    def row(name: str, figure: Callable[[pd.DataFrame], str]) -> list[str]:
        return [name, *map(figure, columns.values())]

    def damage_row(name: str, method: str) -> list[str]:
        return row(name, lambda runs: damage(runs, method))

    methods = {f"built-in {name}": name for name in ("L2", "Huber, default", "L1")}
    methods |= {"the rival": "rival"} | {f"`{o!r}`": repr(o) for o in OURS[::-1]}
    rows = [damage_row(*method) for method in methods.items()]
    publish("damage", markdown(["Damage (clean cost)", *columns], rows))

    def against_rival(runs: pd.DataFrame) -> str:
        ours, rival = (
            np.log(runs[m] / runs.prescient)[runs.share > 0].mean() for m in (AUTO, "rival")
        )
        return f"{np.expm1(ours) / np.expm1(rival):.2f}"

    rows = [
        row("Damage over the rival's (aim: 0.5)", against_rival),
        row("Worst cell's MAE over the rival's (aim: 1.15)", worst_cell),
        row(
            "Cost of stopping on corrupted labels (aim: 3%)",
            lambda runs: excess((runs[DIRTY] / runs[AUTO])[runs.share > 0]),
        ),
    ]
    publish("aims", markdown(["`AutoRobust()`", *columns], rows) + f"\n\n{machine()}")

    rows = []
    for name, runs in columns.items():
        ratios = by_cell(runs, AUTO, "rival").sort_values(ascending=False)
        lost = (f"{cell_name(*cell)} ({r - 1:.0%})" for cell, r in ratios[ratios > 1.03].items())
        rows.append([name, f"{(ratios > 1).sum()} of {len(ratios)}", "; ".join(lost) or "none"])
    publish("losses", markdown(["Suite", "Cells the rival wins", "By more than 3%"], rows))


def publish_estimator(suites: dict[str, pd.DataFrame], fits: dict[str, pd.DataFrame]) -> None:
    columns = []
    for suite, runs in suites.items():
        both = fits[suite].merge(runs[runs.booster == "lightgbm"])
        columns.append(
            [
                excess(both.given / both[DIRTY]),
                excess(both.alone / both[DIRTY]),
                f"{both.f1[both.fault.isin(GROSS)].mean():.3f}",
                f"{both.flagged[both.share == 0].mean():.1%}",
            ]
        )
    names = [
        "MAE against bare `AutoRobust()`, both stopped on the corrupted validation rows",
        "The same, with the estimator given only the training rows",
        "F1 of `outliers_` on shifts, tenfold slips and sentinels",
        "Rows flagged in the clean tables",
    ]
    publish("estimator", markdown(["", *suites], zip(names, *columns, strict=True)))


def main(names: tuple[str, ...] = tuple(SUITES)) -> None:
    parallel = Parallel(-1)
    suites, fits = {}, {}
    for name in names:
        todo = cells(name, SEEDS)
        suites[name] = pd.DataFrame(
            parallel(delayed(measure)(c, b) for c in todo for b in BOOSTERS)
        )
        fits[name] = pd.DataFrame(parallel(map(delayed(measure_estimator), todo)))
        print(f"{name}: done", flush=True)
    publish_objectives(suites)
    publish_estimator(suites, fits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    main(parser.parse_args().suites)
