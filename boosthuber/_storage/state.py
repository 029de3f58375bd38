"""A fitted estimator's private state as plain data, so that its pickle names no private class.

A record becomes a dictionary of its fields under a fixed tag, and a booster the bytes of its own
format. Renaming a field changes the format, and needs a new `FORMAT` and a migration.
"""

from typing import Any

from boosthuber._boosters.registry import library_named
from boosthuber._columns.dates import DateFormat
from boosthuber._columns.encoder import Encoder, Encoding
from boosthuber._columns.numbers import NumberFormat
from boosthuber._columns.readings import Reading
from boosthuber._columns.selection import Selection
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas.links import Link
from boosthuber._labels.categories import Category
from boosthuber._labels.detector import (
    CrossFit,
    Detector,
    Distribution,
    Limits,
    Ruler,
    Spike,
    Weighting,
)
from boosthuber._labels.noise import Levels, Quantiles, Scale
from boosthuber._labels.reasons import Explainer
from boosthuber._labels.slips import Slips
from boosthuber._labels.values import Values
from boosthuber._storage.version_1 import FirstJudge, migrated_estimator
from boosthuber._storage.version_2 import converted, encoder_of
from boosthuber._targets.coverage import ByCategory
from boosthuber._targets.deciles import Deciles
from boosthuber._targets.intervals import Intervals
from boosthuber._targets.novelty import Seen
from boosthuber._targets.predictor import Predictor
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
    "explainer": Explainer,
    "slips": Slips,
    "distribution": Distribution,
    "by category": ByCategory,
    "seen": Seen,
    "deciles": Deciles,
    "intervals": Intervals,
    "predictor": Predictor,
    "selection": Selection,
    "encoder": Encoder,
    "encoding": Encoding,
    "reading": Reading,
    "number format": NumberFormat,
    "date format": DateFormat,
    "format 1 judge": FirstJudge,
}
_TAGS = {kind: tag for tag, kind in _RECORDS.items()}
_COLUMNS = ("_selection", "_encoder")
_PRIVATE = ("_predictor", "_detector", "_explainer", "_seen")


def to_plain_columns(state: dict[str, Any]) -> dict[str, Any]:
    columns = {name: _plain(state[name]) for name in _COLUMNS if name in state}
    return {**state, **columns, "format": FORMAT}


def from_plain_columns(plain: dict[str, Any]) -> dict[str, Any]:
    require_known_format(plain)
    columns = {name: _record(plain[name]) for name in _COLUMNS if name in plain}
    return {name: value for name, value in (plain | columns).items() if name != "format"}


def to_plain(state: dict[str, Any]) -> dict[str, Any]:
    plain = to_plain_columns(state)
    if "_predictor" in state:
        plain |= {name: _plain(state[name]) for name in _PRIVATE}
        dumps = library_named(state["_predictor"].models[0].library).dumps
        boosters = state["booster_"]
        plain["booster_"] = (
            list(map(dumps, boosters)) if type(boosters) is list else dumps(boosters)
        )
    return plain


def from_plain(plain: dict[str, Any]) -> dict[str, Any]:
    version = plain.get("format", 1)
    state = from_plain_columns(plain) if version != 1 else migrated_estimator(plain, Trees)
    state = {"outliers": "auto", "n_jobs": None, **state}  # new in format 3
    if "booster_" not in state:
        return state
    if version < 3:
        trees, judge = state.pop("_trees"), state.pop("_judge" if version == 2 else "_detector")
        if version == 2:
            trees, judge = _record(trees), _record(judge)
        detector = converted(judge) if isinstance(judge, dict) else judge
        intervals = Intervals.of(detector) if isinstance(detector, Detector) else None
        state |= {"_predictor": Predictor([trees], None, 0, intervals), "_detector": detector}
    else:
        state |= {name: _record(state[name]) for name in _PRIVATE}
    if version > 1:
        models, saved = state["_predictor"].models, state["booster_"]
        if type(saved) is list:
            state["booster_"] = [_loaded(*pair).booster for pair in zip(models, saved, strict=True)]
        else:
            state["booster_"] = _loaded(models[0], saved).booster
    if version < 3:
        encoder = encoder_of(state.pop("_categories"), state)
        state |= {"_selection": Selection(), "_encoder": encoder, "_explainer": None, "_seen": None}
    return state


def _loaded(trees: Trees, model: bytes) -> Trees:
    return trees.holding(library_named(trees.library).loads(model))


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
    return _loaded(record, record.booster) if isinstance(record, Trees) else record
