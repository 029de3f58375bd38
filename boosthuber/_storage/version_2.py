"""Converting the judge and the categories that 0.2.0 stored. Intervals stay as they were."""

from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from boosthuber._columns.encoder import Encoder, Encoding
from boosthuber._columns.readings import Reading
from boosthuber._labels.detector import CrossFit, Detector, Limits, Ruler, Spike, Weighting
from boosthuber._labels.noise import Levels, Quantiles, Scale
from boosthuber._labels.values import Values

# Constants of 0.2.0 on which its intervals depended, but which it did not store.
_SHARES = ndtr(np.linspace(-3.5, 3.5, 141))
_GRID_WIDTH = 0.8
_MARGIN = 1.5  # times the furthest good residual that it stored: where wrong labels begin


def encoder_of(categories: dict[Any, list[Any]], state: dict[str, Any]) -> Encoder:
    """It kept the categories under their columns' labels, and matched them exactly.

    It kept none of a Dask frame, and nor did 0.1.0 of any.
    """
    booster, names = state["booster_"], state.get("feature_names_in_")
    if not categories:
        in_xgboost = getattr(booster, "feature_names", None) and "c" in (
            booster.feature_types or ()
        )
        in_lightgbm = getattr(booster, "pandas_categorical", None)
        return Encoder([], left_to_booster=bool(in_xgboost or in_lightgbm))
    if names is None:  # labels that are not text, which only the booster noted
        names = getattr(booster, "feature_names", None) or booster.feature_name()
    positions = {str(name): k for k, name in enumerate(names)}
    return Encoder(
        [
            Encoding(positions[str(label)], Reading("text", categories=values, declared=True))
            for label, values in categories.items()
        ]
    )


def converted(judge: dict[str, Any]) -> Detector:
    """Its keys hashed the labels, so they are dropped: every row now scores as a new one."""
    difficulty, hurdle, stored = judge["difficulty"], judge["hurdle"], judge["quantiles"]
    shape, good = judge["noise"]["shape"], judge["noise"]["good"]
    no_keys = np.empty(0, np.uint64), np.empty(0, np.int8)
    meanings = difficulty["knots"], difficulty["log_widenings"]
    # Widths were those of a t distribution, and are now its median size.
    unit = float(stdtrit(good["family"]["degrees"], 0.75))
    scale = Scale(good["family"]["bend"])
    widths, least = good["widths"] * unit, _GRID_WIDTH * good["step"] * unit
    levels = Levels(scale, good["knots"], good["biases"], widths, least)
    table, ends = stored["table"] / unit, (stored["lowest"], stored["highest"])
    quantiles = Quantiles(stored["knots"], _SHARES, table, *ends, np.empty(0))

    grades = float(shape["grades"].min(initial=np.inf)), float(shape["grades"].max(initial=-np.inf))
    ruler, centres = Ruler(shape["step"], 0.0, max(ends[0], 0.0)), levels.centres(quantiles.knots)
    sizes = levels.widths_at(quantiles.knots, 1.0) * scale.units(centres)
    below, above = (
        np.abs(ruler.distances(levels.labels_at(z, quantiles.knots, 1.0), centres, sizes)).max()
        for z in (table[:, 0], table[:, -1])
    )
    return Detector(
        CrossFit(
            judge["models"],
            difficulty["models"],
            *meanings,
            *no_keys,
            judge["ensemble_narrowing"],
            False,
        ),
        levels,
        Values(shape["step"], shape["placeholders"], np.empty(0), shape["point_masses"], *grades),
        hurdle and Spike(hurdle["value"], hurdle["model"]),
        ruler,
        Weighting(),
        Limits(_MARGIN * float(below), _MARGIN * float(above)),
        [],
        quantiles,
    )
