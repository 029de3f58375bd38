"""`AutoRobust()` against built-in L1 at the same settings, drawn as a search would draw them."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.publishing import markdown
from benchmarks.references import error_on_test, trees
from benchmarks.suites import SUITES, Cell, prepare
from boosthuber import AutoRobust
from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import BOOSTER_NAMES, library_named

DRAWS = 100
FAULTS = {"clean": ("none", 0.0), "10% mixed": ("mixed", 0.1)}


def drawn(booster: str, rng: np.random.Generator) -> dict:
    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    params = {
        "n_estimators": int(log_uniform(50, 300)),
        "learning_rate": log_uniform(0.02, 0.3),
        "max_depth": int(rng.integers(3, 10)),
        "subsample": rng.uniform(0.5, 1),
        "colsample_bytree": rng.uniform(0.5, 1),
        "reg_lambda": log_uniform(0.01, 20),
        "min_child_weight": log_uniform(1, 100),
    }
    if booster == "lightgbm":
        leaves, rows = int(log_uniform(8, 128)), int(log_uniform(5, 100))
        params |= {"num_leaves": leaves, "min_child_samples": rows, "subsample_freq": 1}
    return params


def ratio(booster: str, fault: tuple[str, float], draw: int) -> float:
    rng = np.random.default_rng(draw)
    data = prepare(Cell(str(rng.choice(SUITES["everyday"].tables)), *fault, 0))
    params, l1 = drawn(booster, rng), library_named(booster).objective_params(BuiltIn("l1"))
    ours, theirs = (
        error_on_test(trees(booster, **params, **objective).fit(*data.train[:2]).predict, data)
        for objective in ({"objective": AutoRobust()}, l1)
    )
    return ours / theirs


def main() -> None:
    def summary(booster: str, fault: tuple[str, float]) -> str:
        ratios = Parallel(-1)(delayed(ratio)(booster, fault, draw) for draw in range(DRAWS))
        return ", ".join(f"{value:.2f}" for value in np.quantile(ratios, [0.5, 0.9, 1]))

    rows = [[name, *(summary(b, fault) for b in BOOSTER_NAMES)] for name, fault in FAULTS.items()]
    header = ["MAE over L1's: median, 90th percentile, worst", *BOOSTER_NAMES.values()]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
