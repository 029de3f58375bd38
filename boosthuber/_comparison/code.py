"""A measured model as code that needs nothing before it, and takes the user's own table."""

from boosthuber._boosters.code import Call, literal, wrapper_call
from boosthuber._boosters.registry import library_of
from boosthuber._comparison.models import Boosting, Estimator, Model, trees
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array

_MODULES = ("boosthuber", "lightgbm", "numpy", "sklearn.compose", "xgboost")


def code_for(model: Model, data: Dataset) -> str:
    """Return code that leaves the unfitted model in `model`, fit for all of the table's labels."""
    unused = list(data.unused)
    if isinstance(model, Estimator):
        call, reads_columns = _estimator(model), True
    else:
        call, reads_columns = _boosting(model, data.y), data.is_plain and not data.roles
        unused += [data.roles["group"]] if "group" in data.roles else []
    modules = [name for name in _MODULES if f"{name}." in str(call)]
    if unused or not reads_columns:
        call = Call(
            "boosthuber.TableRegressor", [call, *[f"drop={literal(unused)}"] * bool(unused)]
        )
        modules = sorted({"boosthuber", *modules})
    lines = call.packed("model = ") if data.example else call.lines("model = ")  # on one screen
    return "\n".join([f"import {', '.join(modules)}", *lines])


def _estimator(model: Estimator) -> Call:
    settings = [f"{name}={literal(value)}" for name, value in model.params.items()]
    wrapper = wrapper_call(model.booster, trees(model.booster))
    return Call("boosthuber.RobustBoostRegressor", [wrapper, *settings])


def _boosting(model: Boosting, labels: Array) -> Call:
    objective, link = model.recipe
    library = library_of(trees(model.booster))
    call = wrapper_call(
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
    settings = f"func=lambda y: {forth}", f"inverse_func=lambda y: {back}", "check_inverse=False"
    return Call("sklearn.compose.TransformedTargetRegressor", [call, *settings])


def _plus(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {abs(value)!r}" if value else ""
