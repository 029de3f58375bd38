"""A fitted estimator's private state as plain data, so that its pickle names no private class.

A record becomes a dictionary of its fields under a fixed tag, and a booster the bytes of its own
format. Renaming a field changes the format, and needs a new `FORMAT` and a migration.
"""

from typing import Any

from boosthuber._boosters.registry import library_named
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas.links import Link
from boosthuber._labels.categories import Category
from boosthuber._labels.detector import CrossFit, Detector, Limits, Ruler, Spike, Weighting
from boosthuber._labels.noise import Levels, Quantiles, Scale
from boosthuber._labels.values import Values
from boosthuber._storage.version_1 import FirstJudge, migrated_estimator
from boosthuber._storage.version_2 import converted
from boosthuber._utilities.formats import FORMAT, require_known_format

_RECORDS: dict[str, Any] = {
    "trees": Trees,
    "link": Link,
    "detector": Detector,
    "cross-fit": CrossFit,
    "levels": Levels,
    "scale": Scale,
    "values": Values,
    "spike": Spike,
    "ruler": Ruler,
    "weighting": Weighting,
    "limits": Limits,
    "category": Category,
    "residual quantiles": Quantiles,
    "format 1 judge": FirstJudge,
}
_TAGS = {kind: tag for tag, kind in _RECORDS.items()}
_PRIVATE = ("_trees", "_detector")


def to_plain(state: dict[str, Any]) -> dict[str, Any]:
    plain = {**state, "format": FORMAT}
    if "_trees" in state:
        plain |= {name: _plain(state[name]) for name in _PRIVATE}
        plain["booster_"] = library_named(state["_trees"].library).dumps(state["booster_"])
    return plain


def from_plain(plain: dict[str, Any]) -> dict[str, Any]:
    require_known_format(plain)
    state = plain if "format" in plain else migrated_estimator(plain, Trees)
    state = {"outliers": "auto", **state}  # new in format 3
    if state.pop("format", None) and "_trees" in state:
        state["_trees"] = _record(state["_trees"])
        detector = _record(state.pop("_judge" if plain["format"] == 2 else "_detector"))
        state["_detector"] = converted(detector) if isinstance(detector, dict) else detector
        state["booster_"] = library_named(state["_trees"].library).loads(plain["booster_"])
    return state


def _plain(value: Any) -> Any:
    if isinstance(value, Trees):
        value = value._replace(booster=library_named(value.library).dumps(value.booster))
    if type(value) in _TAGS:
        fields = {name: _plain(field) for name, field in value._asdict().items()}
        return {"record": _TAGS[type(value)], **fields}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _record(value: Any) -> Any:
    if isinstance(value, list):
        return [_record(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {name: _record(field) for name, field in value.items()}
    record = _RECORDS.get(fields.pop("record"), dict)(**fields)  # format 2 had others
    if isinstance(record, Trees):
        return record._replace(booster=library_named(record.library).loads(record.booster))
    return record
