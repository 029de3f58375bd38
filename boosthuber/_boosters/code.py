"""A booster's scikit-learn wrapper, written as the code that builds it."""

import json
from typing import Any

# They change how a model is trained or watched, but not what is learned from numeric features.
_IMMATERIAL = {"n_jobs", "metric", "force_col_wise", "feature_pre_filter", "enable_categorical"}


def wrapper_code(booster: str, wrapper: Any) -> str:
    """Return the call with the settings that differ from the defaults, the objective first.

    >>> from lightgbm import LGBMRegressor
    >>> wrapper_code("lightgbm", LGBMRegressor(max_bin=63, n_jobs=1, objective="l1"))
    'lightgbm.LGBMRegressor(objective="l1", max_bin=63)'
    """
    defaults = {"boost_from_average": True, **type(wrapper)().get_params(deep=False)}
    params = wrapper.get_params(deep=False)
    arguments = [
        f"{name}={_literal(params[name])}"
        for name in sorted(params, key=lambda name: name != "objective")
        if name not in _IMMATERIAL and repr(params[name]) != repr(defaults.get(name))
    ]
    return f"{booster}.{type(wrapper).__name__}({', '.join(arguments)})"


def _literal(value: Any) -> str:
    if callable(value):  # one of our objectives
        return f"boosthuber.{value!r}"
    return json.dumps(value) if isinstance(value, str) else repr(value)
