"""Robust objectives for XGBoost and LightGBM, right in any units with nothing to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from boosthuber._boosters.export import make_portable
from boosthuber._storage.version_1 import register_modules
from boosthuber.linear import fit_linear
from boosthuber.objectives import (
    AutoRobust,
    Cauchy,
    Huber,
    LogCosh,
    Objective,
    PseudoHuber,
    Quantile,
    SmoothL1,
    Tukey,
)

if TYPE_CHECKING:
    from boosthuber.auditing import Audit, audit
    from boosthuber.comparing import Comparison, compare
    from boosthuber.regressor import RobustBoostRegressor
    from boosthuber.tables import TableRegressor

__version__ = "0.3.0"
__all__ = [
    "Audit",
    "AutoRobust",
    "Cauchy",
    "Comparison",
    "Huber",
    "LogCosh",
    "Objective",
    "PseudoHuber",
    "Quantile",
    "RobustBoostRegressor",
    "SmoothL1",
    "TableRegressor",
    "Tukey",
    "audit",
    "compare",
    "fit_linear",
    "make_portable",
]

# These bring in scikit-learn or matplotlib, so they load on first use.
_LAZY = {
    "Audit": "boosthuber.auditing",
    "audit": "boosthuber.auditing",
    "Comparison": "boosthuber.comparing",
    "compare": "boosthuber.comparing",
    "RobustBoostRegressor": "boosthuber.regressor",
    "TableRegressor": "boosthuber.tables",
}


register_modules()


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("boosthuber.plot")
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'boosthuber' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "plot"])
