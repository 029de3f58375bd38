"""Test errors of the built-in recipes in a cell: the rival and the prescient reference."""

import hashlib
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
from joblib import Memory

from benchmarks.suites import SUITES, Cell, CellData, prepare
from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import library_of, plain_params, wrapper_class
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe, allows_log, built_in_recipes, on_log_scale
from boosthuber._estimation.trainer import Trainer, Validation

ROOT = Path(__file__).parents[1]
MAX_ROUNDS, PATIENCE = 500, 30
_memory = Memory(Path(__file__).parent / ".cache", verbose=0)


def trees(booster: str, **params: object) -> object:
    """Return the wrapper with the settings that every contender shares."""
    shared = plain_params(booster, learning_rate=0.1, bins=63, threads=1)
    return wrapper_class(booster)(**{"n_estimators": MAX_ROUNDS, **shared, **params})


def error_on_test(predict, data: CellData) -> float:
    error = float(np.abs(predict(data.test.X) - data.test.y).mean())
    return error if np.isfinite(error) else np.inf


def train(booster: str, recipe: Recipe, rows: Data, validation: Data):
    """Return the `Trees`, stopped on the MAE of the validation rows."""
    unit = np.abs(validation.y - np.median(validation.y)).mean() / 100  # XGBoost keeps 6 decimals
    stopping = Validation(validation, lambda y, predictions: np.abs(y - predictions) / unit)
    trainer = Trainer(library_of(trees(booster)), MAX_ROUNDS, PATIENCE)
    return trainer.train(recipe, rows, stopping).trees


def recipes_for(labels: np.ndarray, true_labels: np.ndarray) -> dict[str, Recipe]:
    """The built-ins are told the true labels' spread, which a user would have to guess."""
    log_sd = 1.0
    if allows_log(true_labels):
        log_sd = on_log_scale(BuiltIn("l2"), true_labels).link.raw(true_labels).std()
    return built_in_recipes(labels, true_labels.std(), log_sd)


def _errors(data: CellData, booster: str, names: tuple[str, ...], prescient: bool) -> dict:
    X, y, bad = data.train
    rows = Data(X[~bad], y[~bad]) if prescient else Data(X, y)
    recipes = recipes_for(rows.y, data.true_labels)
    return {
        name: error_on_test(
            train(booster, recipes[name], rows, data.clean_validation).predict, data
        )
        for name in names
        if name in recipes
    }


@cache
def code_digest(booster: str) -> str:
    """Hash the booster's version and every file of ours that runs when a baseline is trained."""
    data, files = prepare(Cell("concrete", "none", 0.0, 0)), set()
    sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
    try:
        _errors(data, booster, ("L2", "L2 on log y", "Tweedie"), prescient=False)
    finally:
        sys.setprofile(None)
    ours = [p for p in map(Path, sorted(files)) if p.is_relative_to(ROOT / "boosthuber")]
    texts = [
        import_module(booster).__version__,
        *(p.read_text("utf-8") for p in [*ours, Path(__file__)]),
    ]
    return hashlib.sha256("".join(texts).encode()).hexdigest()


@_memory.cache
def _cached_errors(digest: str, data: CellData, *arguments) -> dict:
    """The key holds the rows themselves and the digest of the code, so it cannot go stale."""
    return _errors(data, *arguments)


def built_in_errors(suite: str, cell: Cell, booster: str) -> dict[str, float]:
    """Return each built-in's test MAE, with `rival` and `prescient` among the keys."""
    data, recipes = prepare(cell), SUITES[suite]
    errors = _cached_errors(code_digest(booster), data, booster, recipes.rival, False)
    prescient = {name: errors[name] for name in recipes.prescient if name in errors}
    if cell.share:
        prescient = _cached_errors(code_digest(booster), data, booster, recipes.prescient, True)
    return errors | {"rival": min(errors.values()), "prescient": min(prescient.values())}
