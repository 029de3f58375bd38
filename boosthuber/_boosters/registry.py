"""From a wrapper or a name to its library. A booster is imported only when it is used."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from boosthuber._boosters.library import Library

BOOSTER_NAMES = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}
BOOSTERS = tuple(BOOSTER_NAMES)


def installed_boosters() -> tuple[str, ...]:
    return tuple(name for name in BOOSTERS if find_spec(name))


def library_named(booster: str) -> type[Library]:
    return getattr(import_module(f"boosthuber._boosters.{booster}"), BOOSTER_NAMES[booster])


def library_of(estimator: Any, categorical_feature: Any = None) -> Library:
    names = {kind.__name__ for kind in type(estimator).__mro__}
    xgboost = names & {"XGBRegressor", "DaskXGBRegressor"} and not any("XGBRF" in n for n in names)
    if not (xgboost or "LGBMRegressor" in names):
        raise ValueError(
            "estimator must be an LGBMRegressor, an XGBRegressor or their Dask versions, "
            f"got {type(estimator).__name__}"
        )
    return library_named("xgboost" if xgboost else "lightgbm")(estimator, categorical_feature)


def plain_params(booster: str, learning_rate: float, bins: int, threads: int) -> dict[str, Any]:
    """Return the settings for default trees that are the same from run to run."""
    shared = {"learning_rate": learning_rate, "n_jobs": threads}
    if booster == "xgboost":
        return {**shared, "max_bin": bins + 1}  # LightGBM's count leaves out the missing values
    # LightGBM's automatic choice of layout is made by a timing, so it can vary.
    return {**shared, "max_bin": bins, "force_col_wise": True, "verbose": -1}


def wrapper_class(booster: str) -> Any:
    return getattr(
        import_module(booster), "XGBRegressor" if booster == "xgboost" else "LGBMRegressor"
    )
