"""Trained boosters as plain regression models that need nothing from this package."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from boosthuber._formulas.links import Link
from boosthuber._training.intercept import MAX_REQUESTS
from boosthuber._utilities.arrays import Array

if TYPE_CHECKING:
    import lightgbm
    import xgboost

# By whether the prediction is the exponential of the trees' sum.
_XGBOOST_OBJECTIVES = {
    False: {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    True: {"name": "count:poisson", "poisson_regression_param": {"max_delta_step": "0.7"}},
}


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
    text = booster.model_to_string()
    if "\nobjective=" not in text:
        text = _ready_for_refit(_labelled(text, "regression"))
    return lightgbm.Booster(model_str=text)


def _labelled(text: str, objective: str) -> str:
    text = re.sub(r"^\[objective: .*\]$", f"[objective: {objective}]", text, flags=re.MULTILINE)
    text = re.sub(r"^objective=.*\n", "", text, count=1, flags=re.MULTILINE)
    return text.replace("\nfeature_names=", f"\nobjective={objective}\nfeature_names=", 1)


def _ready_for_refit(text: str) -> str:
    """Give each tree that carries the offset the shrinkage with which `refit` keeps it.

    `refit` moves a leaf toward its residual times the tree's shrinkage, so that must be the share
    of the remaining distance that the tree covers. Predictions do not depend on it.
    """
    values, counts = (
        [np.array(line.split(), np.float64) for line in re.findall(f"\n{name}=(.*)", text)]
        for name in ("leaf_value", "leaf_count")
    )
    means = np.array(
        [
            np.average(v, weights=c + 1) if len(c) > 1 else v[0]
            for v, c in zip(values, counts, strict=True)
        ]
    )
    remaining = means[::-1].cumsum()[::-1]
    trees = iter(range(len(means)))

    def shrinkage(line: re.Match[str]) -> str:
        k = next(trees)
        if not (abs(means[k]) > values[k].std() and remaining[k]):
            return line[0]
        return f"shrinkage={float(np.clip(means[k] / remaining[k], 0, 1))!r}"

    text = re.sub(r"^shrinkage=.*$", shrinkage, text, count=MAX_REQUESTS, flags=re.MULTILINE)
    # The trees' lengths in bytes have changed, and LightGBM reads a model without them too.
    return re.sub(r"^tree_sizes=.*\n", "", text, count=1, flags=re.MULTILINE)


def rescale_lightgbm(booster: "lightgbm.Booster", rounds: int, link: Link) -> "lightgbm.Booster":
    """Return the first `rounds`, trained from 0, as a model of `link.labels(prediction)`."""
    import lightgbm

    shifted: set[str] = set()

    def rescale(line: re.Match[str]) -> str:
        name = line[1]
        values = np.array(line[2].split(), np.float64) * link.unit
        if name == "split_gain":
            values = _gains(values * link.unit)
        elif name != "leaf_coeff" and name not in shifted:  # the first tree carries the offset
            values += link.centre
            shifted.add(name)
        return f"{name}={' '.join(map(repr, values.tolist()))}"

    text = booster.model_to_string(num_iteration=rounds)
    outputs = r"^(leaf_value|internal_value|leaf_const|leaf_coeff|split_gain)=(.*)$"
    text = re.sub(outputs, rescale, text, flags=re.MULTILINE)
    text = _ready_for_refit(_labelled(text, "gamma" if link.log else "regression"))
    if link.log and link.centre:
        # From a start of 0, the gamma objective's first step is 1 - exp(-centre).
        first = f"shrinkage={link.centre / -float(np.expm1(-link.centre))!r}"
        text = re.sub(r"^shrinkage=.*$", first, text, count=1, flags=re.MULTILINE)
    return lightgbm.Booster(model_str=text)


def join_lightgbm(boosters: Sequence["lightgbm.Booster"]) -> "lightgbm.Booster":
    """Return the first model with the others' trees after its own."""
    import lightgbm

    texts = [booster.model_to_string().partition("end of trees") for booster in boosters]
    parts = [re.split(r"^Tree=\d+\n", text[0], flags=re.MULTILINE) for text in texts]
    trees = (tree for part in parts for tree in part[1:])
    header = re.sub(r"^tree_sizes=.*\n", "", parts[0][0], flags=re.MULTILINE)
    body = "".join(f"Tree={k}\n{tree}" for k, tree in enumerate(trees))
    return lightgbm.Booster(model_str="".join([header, body, *texts[0][1:]]))


def _gains(values: Array) -> Array:
    """Both boosters keep gains in float32, and LightGBM ignores a split that has none."""
    limits = np.finfo(np.float32)
    return np.where(values > 0, values.clip(float(limits.tiny), float(limits.max) / 2), values)


def rescale_xgboost(booster: "xgboost.Booster", rounds: int, link: Link) -> "xgboost.Booster":
    """Return the first `rounds`, trained from 0, as a model of `link.labels(prediction)`."""
    import xgboost

    rounds = min(rounds, booster.num_boosted_rounds())
    model: dict[str, Any] = json.loads(booster[:rounds].save_raw("json"))
    learner = model["learner"]
    trees = learner["gradient_booster"]
    for tree in trees.get("gbtree", trees)["model"]["trees"]:
        # A leaf keeps its output where other nodes keep their threshold.
        tree["split_conditions"] = [
            value * link.unit if child == -1 else value
            for value, child in zip(tree["split_conditions"], tree["left_children"], strict=True)
        ]
        tree["base_weights"] = [value * link.unit for value in tree["base_weights"]]
        tree["loss_changes"] = _gains(np.array(tree["loss_changes"]) * link.unit**2).tolist()
    learner["objective"] = _XGBOOST_OBJECTIVES[link.log]
    parameters = learner["learner_model_param"]
    parameters["base_score"] = f"[{link.labels(np.zeros(1))[0]:.8E}]"  # one value per target
    return xgboost.Booster(model_file=bytearray(json.dumps(model), "utf-8"))


def join_xgboost(boosters: Sequence["xgboost.Booster"]) -> "xgboost.Booster":
    """Return the first model with the others' trees after its own. None may be a dart."""
    import xgboost

    models = [json.loads(booster.save_raw("json")) for booster in boosters]
    forest, *others = (model["learner"]["gradient_booster"]["model"] for model in models)
    for other in others:
        before = len(forest["trees"])
        forest["trees"] += [tree | {"id": before + tree["id"]} for tree in other["trees"]]
        forest["tree_info"] += other["tree_info"]
        forest["iteration_indptr"] += [before + end for end in other["iteration_indptr"][1:]]
    forest["gbtree_model_param"]["num_trees"] = str(len(forest["trees"]))
    return xgboost.Booster(model_file=bytearray(json.dumps(models[0]), "utf-8"))
