"""Test errors of the built-in objectives in a cell: the rival and the prescient reference."""

from importlib import import_module
from pathlib import Path

import numpy as np
from joblib import Memory

from benchmarks.suites import Cell, CellData, prepare
from boosthuber._comparison.contenders import BuiltIn, Model, Rows, Settings, train

# These fits do not involve our code, so they are kept between runs.
_memory = Memory(Path(__file__).parent / ".cache", verbose=0)


def error_on_test(model: Model, data: CellData) -> float:
    error = float(np.abs(model.predict(data.test.X) - data.test.y).mean())
    return error if np.isfinite(error) else np.inf


def built_in_errors(cell: Cell, booster: str) -> dict[str, float]:
    """Return each built-in's test MAE, with `rival` and `prescient` among the keys."""
    return _built_in_errors(tuple(cell), booster, import_module(booster).__version__)


@_memory.cache
def _built_in_errors(cell: tuple, booster: str, version: str) -> dict[str, float]:
    data = prepare(Cell(*cell))
    X, y, bad = data.train

    def error(objective: BuiltIn, rows: Rows) -> float:
        model = train(booster, objective, rows, data.clean_validation, Settings())
        return error_on_test(model, data)

    built_ins = {"L2": BuiltIn("l2"), "L1": BuiltIn("l1"), "Huber, default": BuiltIn("huber")}
    built_ins |= {f"Huber, {k} sd": BuiltIn("huber", k * data.sd) for k in (0.1, 0.3, 1)}
    errors = {name: error(objective, Rows(X, y)) for name, objective in built_ins.items()}
    prescient = min(
        error(built_ins[name], Rows(X[~bad], y[~bad])) if bad.any() else errors[name]
        for name in ("L2", "L1", "Huber, 0.3 sd")
    )
    return errors | {"rival": min(errors.values()), "prescient": prescient}
