"""A booster's scikit-learn wrapper, written as the code that builds it."""

import json
from textwrap import wrap
from typing import Any, NamedTuple

# They change how a model is trained or watched, but not what is learned.
_IMMATERIAL = {"n_jobs", "metric", "force_col_wise", "feature_pre_filter"}
_WIDTH = 80


class Call(NamedTuple):
    function: str
    arguments: "list[str | Call]"

    def lines(self, start: str = "", end: str = "", indent: str = "") -> list[str]:
        """Return the call on one line if that fits, and else with a line for each argument."""
        if len(line := f"{indent}{start}{self}{end}") <= _WIDTH:
            return [line]
        inner, lines = indent + "    ", [f"{indent}{start}{self.function}("]
        for each in self.arguments:
            lines += each.lines("", ",", inner) if isinstance(each, Call) else [f"{inner}{each},"]
        return [*lines, f"{indent}){end}"]

    def packed(self, start: str) -> list[str]:
        """Return it in the fewest lines. No text in it may hold a space."""
        arguments = f"{', '.join(map(str, self.arguments))})"
        lines = wrap(arguments, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
        return [f"{start}{self.function}(", *(f"    {line}" for line in lines)]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


def wrapper_call(booster: str, wrapper: Any) -> Call:
    """Return the call with the settings that differ from the defaults, the objective first.

    >>> from lightgbm import LGBMRegressor
    >>> print(wrapper_call("lightgbm", LGBMRegressor(max_bin=63, n_jobs=1, objective="l1")))
    lightgbm.LGBMRegressor(objective="l1", max_bin=63)
    """
    defaults = {"boost_from_average": True, **type(wrapper)().get_params(deep=False)}
    params = wrapper.get_params(deep=False)
    return Call(
        f"{booster}.{type(wrapper).__name__}",
        [
            f"{name}={literal(params[name])}"
            for name in sorted(params, key=lambda name: name != "objective")
            if name not in _IMMATERIAL and repr(params[name]) != repr(defaults.get(name))
        ],
    )


def literal(value: Any) -> str:
    if callable(value):  # one of our objectives
        return f"boosthuber.{value!r}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
