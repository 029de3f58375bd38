"""What each mechanism of `AutoRobust` earns: its errors without it, over those with it."""

import os
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

from benchmarks.accuracy import bare_error
from benchmarks.publishing import markdown, publish
from benchmarks.shapes import SHAPES, shape
from benchmarks.suites import Cell, cells
from benchmarks.wide.built_ins import BARE_ROUNDS, wrapper
from benchmarks.wide.measures import FLOOR
from benchmarks.wide.tasks import Task, all_tasks, prepare
from boosthuber import AutoRobust
from boosthuber._boosters.registry import BOOSTERS, wrapper_class

# The private names that switch each one off.
_SMALL = {
    "the trend of the residuals": {"_training.tracking._centred": lambda r, *_: r},
    "a least δ for quiet rows": {"_training.scales._QUIETEST": 0},
    "smaller Hessians for far rows": {"_training.mixture._LEAST_HESSIAN": 1},
    "ties": {"_noise.shape._COMMON": 2, "_noise.shape._FREQUENT": 2},
}
MECHANISMS = {
    "the mixture": {"_noise.contamination._MOST_BAD": 1e-30},
    "scales by leaf": {"_training.leaves._FEWEST_ROWS": np.inf},
    "the test for lying at random": {"_training.tracking.share_at_random": lambda *_: 1.0},
    "the suspects' pull": {"_training.tracking._pull": lambda *_: 1e-3},
    "larger leaves in XGBoost": {"_training.tracking._LEAF_GROWTH": 0},
    **_SMALL,
    "the last four together": {name: off for each in _SMALL.values() for name, off in each.items()},
}
_WIDE_STRIDE = 12
_GROSS_FAULTS = [("shift", 0.3), ("mirror", 0.15)]


def on_wide(task: Task, booster: str) -> float:
    split = prepare(task)
    model = wrapper(booster, AutoRobust(), BARE_ROUNDS).fit(split.X, split.dirty)
    return np.abs(model.predict(split.X_test) - split.y_test).mean() + FLOOR * split.spread


def on_gross(cell: Cell, booster: str) -> float:
    return bare_error(cell, booster, AutoRobust())


def on_shape(name: str, booster: str) -> float:
    (X, y, _), (new, labels, _) = shape(name), shape(name, seed=1)
    quiet = {"verbose": -1} if booster == "lightgbm" else {}
    model = wrapper_class(booster)(objective=AutoRobust(), n_jobs=1, **quiet).fit(X, y)
    return np.abs(model.predict(new) - labels).mean()


def errors(measure, case, booster: str) -> list[float]:
    """Return the error with every mechanism, and then without each."""
    found = []
    for switches in ({}, *MECHANISMS.values()):
        with ExitStack() as patches:
            for name, off in switches.items():
                patches.enter_context(patch(f"boosthuber.{name}", off))
            found.append(measure(case, booster))
    return found


def main() -> None:
    os.environ.setdefault("OMP_THREAD_LIMIT", "1")
    suites = {
        "wide, dirty": (on_wide, [t for t in all_tasks() if t.part == "tuning"][::_WIDE_STRIDE]),
        "gross": (on_gross, [c for c in cells("gross", 1) if c[1:3] in _GROSS_FAULTS]),
        "real shapes": (on_shape, SHAPES),
    }
    columns = []
    for measure, cases in suites.values():
        jobs = (delayed(errors)(measure, case, booster) for case in cases for booster in BOOSTERS)
        whole, *without = np.transpose(Parallel(-1)(jobs))
        ratios = np.array(without) / whole
        columns.append([f"{np.expm1(np.log(r).mean()):+.1%} ({r.max():.2f})" for r in ratios])
    publish("ablation", markdown(["Without", *suites], zip(MECHANISMS, *columns, strict=True)))


if __name__ == "__main__":
    main()
