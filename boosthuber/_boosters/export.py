"""Trained boosters as plain regression models that need nothing from this package."""

import json
import re
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import lightgbm
    import xgboost


def make_portable(model: "lightgbm.Booster | lightgbm.LGBMRegressor") -> "lightgbm.Booster":
    """Return a copy of a LightGBM model that tools such as onnxmltools take for a regression.

    LightGBM labels a model trained with any custom objective as "custom". It predicts as it is,
    but converters and `refit` reject it. The copy stops at the best round and predicts the same.
    XGBoost models need no such step.
    """
    import lightgbm

    booster = model.booster_ if isinstance(model, lightgbm.LGBMModel) else model
    if not isinstance(booster, lightgbm.Booster):
        raise ValueError(
            "model must be a lightgbm.Booster or a fitted LGBMRegressor, "
            f"got {type(model).__name__}"
        )
    return lightgbm.Booster(model_str=_as_regression(booster.model_to_string()))


def _as_regression(text: str) -> str:
    text = text.replace("\n[objective: custom]\n", "\n[objective: regression]\n")
    if "\nobjective=" in text:
        return text
    return text.replace("\nfeature_names=", "\nobjective=regression\nfeature_names=", 1)


def rescale_lightgbm(
    booster: "lightgbm.Booster", rounds: int, offset: float, factor: float
) -> "lightgbm.Booster":
    """Return the first `rounds` as a model that predicts `offset + factor * prediction`."""
    import lightgbm

    shifted: set[str] = set()

    def rescale(line: re.Match[str]) -> str:
        name = line[1]
        values = np.array(line[2].split(), np.float64) * factor
        if name != "leaf_coeff" and name not in shifted:  # the first tree carries the offset
            values += offset
            shifted.add(name)
        return f"{name}={' '.join(map(repr, values.tolist()))}"

    text = booster.model_to_string(num_iteration=rounds)
    outputs = r"^(leaf_value|internal_value|leaf_const|leaf_coeff)=(.*)$"
    text = re.sub(outputs, rescale, text, flags=re.MULTILINE)
    # The trees' lengths in bytes have changed, and LightGBM reads a model without them too.
    text = re.sub(r"^tree_sizes=.*\n", "", text, count=1, flags=re.MULTILINE)
    return lightgbm.Booster(model_str=_as_regression(text))


def rescale_xgboost(
    booster: "xgboost.Booster", rounds: int, offset: float, factor: float
) -> "xgboost.Booster":
    """Return the first `rounds`, trained from 0, as a model of `offset + factor * prediction`."""
    import xgboost

    model: dict[str, Any] = json.loads(booster[:rounds].save_raw("json"))
    trees = model["learner"]["gradient_booster"]
    for tree in trees.get("gbtree", trees)["model"]["trees"]:
        # A leaf keeps its output where other nodes keep their threshold.
        tree["split_conditions"] = [
            value * factor if child == -1 else value
            for value, child in zip(tree["split_conditions"], tree["left_children"], strict=True)
        ]
        tree["base_weights"] = [value * factor for value in tree["base_weights"]]
    parameters = model["learner"]["learner_model_param"]
    listed = parameters["base_score"].startswith("[")  # from XGBoost 3.1, one value per target
    # XGBoost 2 silently misreads more digits than it writes itself.
    digits, exponent = f"{offset:.8E}".split("E")
    start = f"{digits}E{int(exponent)}"
    parameters["base_score"] = f"[{start}]" if listed else start
    return xgboost.Booster(model_file=bytearray(json.dumps(model), "utf-8"))
