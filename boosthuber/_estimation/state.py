"""A fitted estimator's private state as plain data, so that its pickle names no private class.

A record becomes a dictionary of its fields under a fixed tag, and a booster the bytes of its own
format. Renaming a field changes the format, and needs a new `FORMAT` and a migration.
"""

from typing import Any

from boosthuber._boosters.registry import library_named
from boosthuber._estimation.judge import Difficulty, Hurdle, Judge
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas.links import Link
from boosthuber._noise.contamination import Contamination
from boosthuber._noise.good import Family, GoodLabels
from boosthuber._noise.model import Burden, NoiseModel
from boosthuber._noise.quantiles import NoiseQuantiles
from boosthuber._noise.shape import LabelShape
from boosthuber._utilities.formats import FORMAT, require_known_format
from boosthuber._version_1 import FirstJudge

_RECORDS: dict[str, Any] = {
    "trees": Trees,
    "link": Link,
    "judge": Judge,
    "difficulty": Difficulty,
    "hurdle": Hurdle,
    "noise model": NoiseModel,
    "burden": Burden,
    "label shape": LabelShape,
    "good labels": GoodLabels,
    "family": Family,
    "contamination": Contamination,
    "quantiles": NoiseQuantiles,
    "format 1 judge": FirstJudge,
}
_TAGS = {kind: tag for tag, kind in _RECORDS.items()}
_PRIVATE = ("_trees", "_judge")


def to_plain(state: dict[str, Any]) -> dict[str, Any]:
    plain = {**state, "format": FORMAT}
    if "_trees" in state:
        plain |= {name: _plain(state[name]) for name in _PRIVATE}
        plain["booster_"] = library_named(state["_trees"].library).dumps(state["booster_"])
    return plain


def from_plain(plain: dict[str, Any]) -> dict[str, Any]:
    require_known_format(plain)
    state = {name: value for name, value in plain.items() if name != "format"}
    if "_trees" in state:
        state |= {name: _record(plain[name]) for name in _PRIVATE}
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
    record = _RECORDS[fields.pop("record")](**fields)
    if isinstance(record, Trees):
        return record._replace(booster=library_named(record.library).loads(record.booster))
    return record
