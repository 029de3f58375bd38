"""The objectives and the estimator, beside the built-ins and hand-written NumPy.

Run it on an otherwise idle machine. Contenders take turns, so that they share any slow spell.
"""

import argparse
import statistics
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import lightgbm as lgb
import numpy as np
import xgboost as xgb

import boosthuber
from benchmarks.publishing import machine, markdown, publish
from benchmarks.speed_problems import PROBLEMS, Floor, by_hand, problem
from benchmarks.wide.built_ins import BARE_ROUNDS, expert, wrapper
from benchmarks.wide.tasks import all_tasks, prepare
from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import BOOSTER_NAMES, BOOSTERS, library_named

ALL = [boosthuber.AutoRobust(), boosthuber.Huber()]
_WIDE_STRIDE = 15
QUANTILE = boosthuber.Quantile(0.9)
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
    plain, table = Calls(10**6, False), []
    for objective in (boosthuber.Huber(alpha=0.9), *ALL[::-1], boosthuber.LogCosh(), QUANTILE):
        turns = [[plain.time(by_hand, 5), plain.time(objective, 21)] for _ in range(3)]
        baseline, ours = np.median(turns, axis=0)
        large = Calls(10**7, True)
        tracemalloc.start()
        large.time(objective, 4)
        peak = tracemalloc.get_traced_memory()[1] / 10**7
        tracemalloc.stop()
        table.append(
            [f"`{objective!r}`", f"{1e3 * ours:.1f}", f"{baseline / ours:.1f}×", f"{peak:.0f}"]
        )
    header = [
        "One call on a million rows",
        "ms",
        "Faster than hand-written NumPy",
        "Peak bytes a row",
    ]
    publish("calls", markdown(header, table))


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
            "objective": objective,
            "metric": "l1",
            "verbose": -1,
        }
        params |= library_named(booster).objective_params(objective) if built_in else {}
        record = [lgb.record_evaluation(curves)]
        lgb.train(params, data, rounds, [test] if test else None, ["test"], callbacks=record)
    else:
        params = {"eta": 0.1, "eval_metric": "mae"}
        params |= library_named(booster).objective_params(objective) if built_in else {}
        evals = [(test, "test")] if test else None
        custom = None if built_in else objective
        xgb.train(
            params, data, rounds, obj=custom, evals=evals, evals_result=curves, verbose_eval=False
        )
    return np.array(next(iter(curves["test"].values()))) if test else np.empty(0)


class Clocked:
    """Adds up the time spent inside an objective."""

    def __init__(self, objective: boosthuber.Objective) -> None:
        self.objective, self.seconds, self.calls = objective, 0.0, 0

    def __call__(self, y, predictions, weights):
        began = time.perf_counter()
        derivatives = self.objective(y, predictions, weights)
        self.seconds, self.calls = self.seconds + time.perf_counter() - began, self.calls + 1
        return derivatives


def rounds() -> None:
    contenders = {"built-in L1": L1, "any custom objective's floor": Floor()}
    contenders |= {"hand-written NumPy": by_hand, **{f"`{o!r}`": o for o in ALL}}
    contenders |= {"built-in quantile": BuiltIn("quantile", 0.9), f"`{QUANTILE!r}`": QUANTILE}
    columns = {}
    for rows, turns in [(5000, 7), (500_000, 3)]:
        X, y = problem("mild", rows)
        for booster in BOOSTERS:
            data = constructed(booster, X, y)
            train(booster, L1, data, 1)
            fits = {name: partial(train, booster, o, data, 100) for name, o in contenders.items()}
            l1, *others = in_turns(fits, turns).values()
            clocks = [Clocked(objective) for objective in ALL]
            for clock in clocks:
                train(booster, clock, data, 100)
            columns[f"{BOOSTER_NAMES[booster]}, {rows:,}"] = [
                f"{10 * l1:.3g} ms",
                *(f"{time / l1:.2f}" for time in others),
                ", ".join(f"{1e3 * clock.seconds / clock.calls:.1f}" for clock in clocks),
            ]
    names = [*contenders, "our own part of `AutoRobust()` and `Huber()`, in ms"]
    header = ["A round, over L1's", *columns]
    publish("rounds", markdown(header, zip(names, *columns.values(), strict=True)))


def wide_fits() -> None:
    """Time whole fits through the wrappers. On dirty labels, the expert's L2 stops at once."""
    splits, columns = list(map(prepare, all_tasks()[::_WIDE_STRIDE])), {}
    for booster, state in product(BOOSTERS, ("clean", "dirty")):
        times = []
        for split in splits:
            X, y = split.X, getattr(split, state)
            models = [wrapper(booster, o, BARE_ROUNDS) for o in (ALL[0], L1)]
            models.append(boosthuber.RobustBoostRegressor(wrapper(booster)))
            fits = [partial(model.fit, X, y) for model in models]
            times.append(list(map(seconds, [*fits, partial(expert, booster, X, y, X[:1])])))
        columns[f"{BOOSTER_NAMES[booster]}, {state}"] = [
            f"{np.exp(np.log(ours / theirs).mean()):.1f} ({ours.sum() / theirs.sum():.1f})"
            for ours, theirs in np.transpose(times).reshape(2, 2, -1)
        ]
    names = ["`AutoRobust()` over L1", "The estimator over the expert"]
    rows = zip(names, *columns.values(), strict=True)
    publish("wide fits", markdown(["A whole fit", *columns], rows))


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


PARTS = {part.__name__: part for part in (first_call, calls, rounds, wide_fits, time_to_accuracy)}


def main(parts: tuple[str, ...] = tuple(PARTS)) -> None:
    warnings.simplefilter("ignore", UserWarning)  # about zeros, limits and labels set aside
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
