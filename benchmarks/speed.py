"""Every objective through every interface, beside the built-ins, hand-written NumPy and a floor.

Run it on an otherwise idle machine. Contenders take turns, so that they share any slow spell.
"""

import argparse
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import lightgbm as lgb
import numpy as np
import xgboost as xgb

import boosthuber
from benchmarks.publishing import machine, markdown, publish
from benchmarks.speed_problems import PROBLEMS, Floor, by_hand, problem
from boosthuber._comparison.contenders import BOOSTERS, BuiltIn
from boosthuber._comparison.results import BOOSTER_NAMES
from boosthuber.objectives import OBJECTIVES

ALL = [kind() for kind in OBJECTIVES.values()]
QUANTILE = [
    kind(alpha=0.9) for kind in (boosthuber.Huber, boosthuber.PseudoHuber, boosthuber.LogCosh)
]
L1 = BuiltIn("l1")


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def in_turns(calls: dict[object, Callable[[], object]], turns: int) -> dict[object, float]:
    times = [[seconds(call) for call in calls.values()] for _ in range(turns)]
    return dict(zip(calls, np.median(times, axis=0), strict=True))


class Calls:
    """Calls with the float32 labels and float64 predictions of LightGBM, moving as in training."""

    def __init__(self, rows: int, weighted: bool) -> None:
        rng = np.random.default_rng(0)
        self.y = rng.standard_t(3, rows).astype(np.float32)
        self.weights = rng.uniform(0.5, 2, rows).astype(np.float32) if weighted else None
        self.predictions, self._step = rng.normal(0, 0.3, rows), rng.integers(-15, 16, rows) / 3000

    def time(self, function: Callable[..., object], calls: int) -> float:
        """Return the median time of a call."""
        times = []
        for _ in range(calls):
            self.predictions += self._step
            times.append(seconds(partial(function, self.y, self.predictions, self.weights)))
        return statistics.median(times)


def calls() -> None:
    plain, weighted = Calls(10**6, False), Calls(10**6, True)
    functions = {"hand-written NumPy": by_hand, "floor": Floor()}
    for objective in QUANTILE + ALL:
        functions[f"`{objective!r}` in training"] = objective
        functions[f"`{objective!r}.gradient_hessian`"] = objective.gradient_hessian
    functions |= {
        "`lightgbm_metric()`": ALL[0].lightgbm_metric(),
        "`xgboost_metric()`": ALL[0].xgboost_metric(),
    }
    table = []
    for name, function in functions.items():
        turns = [
            [plain.time(by_hand, 5), plain.time(function, 21), weighted.time(function, 21)]
            for _ in range(3)
        ]
        baseline, ours, with_weights = np.median(turns, axis=0)
        table.append(
            [name, f"{1e3 * ours:.2f}", f"{baseline / ours:.1f}×", f"{with_weights / ours:.2f}"]
        )
    header = [
        "One call, a million rows",
        "ms",
        "Faster than hand-written",
        "Weighted over unweighted",
    ]
    publish("calls", markdown(header, table))


def scale() -> None:
    sizes, table = [10**k for k in range(3, 8)], []
    for name, make in [
        ("hand-written NumPy", lambda: by_hand),
        ("`Huber()`", boosthuber.Huber),
        ("`AutoRobust()`", boosthuber.AutoRobust),
    ]:
        per_row = [
            f"{1e9 * Calls(rows, False).time(make(), 31 if rows < 10**7 else 9) / rows:.1f}"
            for rows in sizes
        ]
        large = Calls(10**7, True)
        tracemalloc.start()
        large.time(make(), 4)
        table.append([name, *per_row, f"{tracemalloc.get_traced_memory()[1] / 10**7:.0f}"])
        tracemalloc.stop()
    header = ["Nanoseconds a row", *(f"{rows:,}" for rows in sizes), "Peak bytes a row"]
    publish("scale", markdown(header, table))


def constructed(booster: str, X: np.ndarray, y: np.ndarray, weights=None, reference=None):
    if booster == "xgboost":
        return xgb.QuantileDMatrix(X, y, weight=weights, ref=reference)
    return lgb.Dataset(
        X, y, weight=weights, reference=reference, params={"verbose": -1}
    ).construct()


def train(booster: str, objective, data, rounds: int, test=None) -> np.ndarray:
    """Train at a learning rate of 0.1, and return the MAE by round on `test` if it is given."""
    curves: dict = {}
    built_in = isinstance(objective, BuiltIn)
    if not (built_in or isinstance(objective, boosthuber.Objective)):
        plain, weights = objective, data.get_weight()
        weights = weights if weights is not None and len(weights) else None

        def objective(predictions, data):
            return plain(data.get_label(), predictions, weights)

    if booster == "lightgbm":
        params = {
            "objective": objective.loss if built_in else objective,
            "metric": "l1",
            "verbose": -1,
        }
        record = [lgb.record_evaluation(curves)]
        lgb.train(params, data, rounds, [test] if test else None, ["test"], callbacks=record)
    else:
        params = {"eta": 0.1, "eval_metric": "mae"}
        params |= {"objective": objective.name(booster)} if built_in else {}
        evals = [(test, "test")] if test else None
        custom = None if built_in else objective
        xgb.train(
            params, data, rounds, obj=custom, evals=evals, evals_result=curves, verbose_eval=False
        )
    return np.array(next(iter(curves["test"].values()))) if test else np.empty(0)


def rounds() -> None:
    contenders = {
        "built-in L1": L1,
        "built-in L2": BuiltIn("l2"),
        "floor": Floor(),
        "hand-written NumPy": by_hand,
    }
    contenders |= {f"`{objective!r}`": objective for objective in ALL}
    columns = {}
    # rows, weighted, rounds, turns
    for rows, weighted, count, turns in [
        (1000, False, 100, 9),
        (500_000, False, 40, 3),
        (500_000, True, 40, 1),
        (10**7, False, 8, 1),
    ]:
        X, y = problem("Friedman", rows)
        weights = np.random.default_rng(0).uniform(0.5, 2, rows) if weighted else None
        for booster in BOOSTERS:
            data = constructed(booster, X, y, weights)
            train(booster, L1, data, 1)
            times = in_turns(
                {n: partial(train, booster, o, data, count) for n, o in contenders.items()}, turns
            )
            l1 = times.pop("built-in L1")
            title = f"{BOOSTER_NAMES[booster]}, {rows:,}{' weighted' * weighted}"
            columns[title] = [
                f"{1e3 * l1 / count:.3g} ms",
                *(f"{t / l1:.2f}" for t in times.values()),
            ]
    header = ["A round in `train`, over L1's", *columns]
    publish("rounds", markdown(header, zip(contenders, *columns.values(), strict=True)))


def wrappers() -> None:
    columns = {}
    for rows, turns in [(1000, 9), (500_000, 1)]:
        X, y = problem("Friedman", rows)
        for booster, kind in zip(
            BOOSTERS, (partial(lgb.LGBMRegressor, verbose=-1), xgb.XGBRegressor), strict=True
        ):
            make = partial(kind, n_estimators=100, learning_rate=0.1)
            models = {"built-in L1": make(objective=L1.name(booster))}
            models |= {f"`{o!r}`": make(objective=o) for o in ALL[:2]}
            for stops in (False, True):
                name = f"`RobustBoostRegressor(early_stopping={stops})`"
                models[name] = boosthuber.RobustBoostRegressor(make(), early_stopping=stops)
            times = in_turns(
                {name: partial(model.fit, X, y) for name, model in models.items()}, turns
            )
            l1 = times.pop("built-in L1")
            columns[f"{BOOSTER_NAMES[booster]}, {rows:,}"] = [
                f"{l1:.3g} s",
                *(f"{t / l1:.2f}" for t in times.values()),
            ]
    header = ["`fit` with 100 rounds, over L1's", *columns]
    publish("wrappers", markdown(header, zip(models, *columns.values(), strict=True)))


def time_to_accuracy() -> None:
    table, ratios = [], {booster: [] for booster in BOOSTERS}
    for name in PROBLEMS:
        row = [name]
        for booster in BOOSTERS:
            data = constructed(booster, *problem(name, 500_000))
            test = constructed(booster, *problem(name, 50_000, seed=1, dirty=False), reference=data)
            theirs = train(booster, L1, data, 400, test)
            best = int(theirs.argmin()) + 1
            reached = np.flatnonzero(train(booster, ALL[0], data, best, test) <= theirs.min())
            if not len(reached):
                ratios[booster].append(np.inf)
                row.append(f"not within {best} rounds")
                continue
            needed = {L1: best, ALL[0]: int(reached[0]) + 1}
            times = in_turns({o: partial(train, booster, o, data, n) for o, n in needed.items()}, 1)
            ratios[booster].append(times[ALL[0]] / times[L1])
            row.append(f"{ratios[booster][-1]:.2f} ({needed[ALL[0]]} rounds against {best})")
        table.append(row)
    table.append(["geometric mean", *(f"{np.exp(np.log(r).mean()):.2f}" for r in ratios.values())])
    publish("time to accuracy", markdown(["Time over L1's", *BOOSTER_NAMES.values()], table))


def first_call() -> None:
    code = (
        "import time, numpy as np, lightgbm; began = time.perf_counter(); import boosthuber; "
        "y, f = np.arange(99, dtype='f4'), boosthuber.AutoRobust(); "
        "[f(y, y.astype(float) * k / 9) for k in range(5)]; print(time.perf_counter() - began)"
    )
    cached = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    text = f"Importing the package and loading its cached loops adds {cached:.2f} s to a first fit."
    publish("machine", f"{machine()}\n{text}")


PARTS = {
    part.__name__: part for part in (first_call, calls, scale, rounds, wrappers, time_to_accuracy)
}


def main(parts: tuple[str, ...] = tuple(PARTS)) -> None:
    for booster in BOOSTERS:  # compile everything before any clock runs
        X, y = problem("Friedman", 250_000)
        for objective in ALL:
            train(booster, objective, constructed(booster, X[:999], y[:999], np.ones(999) * 2), 5)
        train(booster, ALL[0], constructed(booster, X, y, np.ones(len(y)) * 2), 5)
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    main(parser.parse_args().parts)
