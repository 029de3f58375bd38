"""A measured model as one line of code that needs nothing before it."""

import json

from boosthuber._boosters.code import wrapper_code
from boosthuber._boosters.registry import library_of
from boosthuber._comparison.models import Boosting, Estimator, Model, trees
from boosthuber._utilities.arrays import Array

_MODULES = ("boosthuber", "lightgbm", "numpy", "sklearn.compose", "xgboost")


def line_for(model: Model, labels: Array) -> str:
    """Return code that leaves the unfitted model in `model`, fit for all of these labels."""
    call = _estimator(model) if isinstance(model, Estimator) else _boosting(model, labels)
    return f"import {', '.join(name for name in _MODULES if f'{name}.' in call)}; model = {call}"


def _estimator(model: Estimator) -> str:
    arguments = [wrapper_code(model.booster, trees(model.booster))]
    for name, value in model.params.items():
        arguments.append(f"{name}={json.dumps(value) if isinstance(value, str) else value}")
    return f"boosthuber.RobustBoostRegressor({', '.join(arguments)})"


def _boosting(model: Boosting, labels: Array) -> str:
    objective, link = model.recipe
    library = library_of(trees(model.booster))
    call = wrapper_code(
        model.booster, library.configured(objective, model.rounds, link is None, True)
    )
    low, high = model.label_range
    y = "y" if low <= labels.min() and labels.max() <= high else f"y.clip({low!r}, {high!r})"
    if link is None:
        forth, back = y, "y"
    elif model.recipe.exponentiates:
        forth, back = f"{y} * numpy.exp({-link.centre!r})", f"y * numpy.exp({link.centre!r})"
    elif link.log:
        forth = f"numpy.log({y}{_plus(link.shift)}){_plus(-link.centre)}"
        back = f"numpy.exp(y.astype(float){_plus(link.centre)}){_plus(-link.shift)}"
    else:  # XGBoost predicts in float32, which a large start would swamp
        forth, back = y + _plus(-link.centre), f"y.astype(float){_plus(link.centre)}"
    if forth == "y":
        return call
    return (
        f"sklearn.compose.TransformedTargetRegressor({call}, func=lambda y: {forth}, "
        f"inverse_func=lambda y: {back}, check_inverse=False)"
    )


def _plus(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {abs(value)!r}" if value else ""
