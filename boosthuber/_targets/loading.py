"""Flagged labels that count toward a mean are spread over all rows, as actuaries load large losses.

A few far rows would bend the trees. Their excess keeps its total, and as much of its dependence
on the features as stands out from chance.
"""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.trainer import Trees
from boosthuber._labels.assessment import CENTRE, Verdicts, set_aside
from boosthuber._labels.pilot import SIGNIFICANT_SUM, Pilot
from boosthuber._utilities.arrays import Array

_SIGNIFICANT = 3  # standard errors


def _excesses(labels: Any, verdicts: Verdicts) -> Any:
    loaded = (verdicts.reasons > 0) & ~set_aside(verdicts.reasons)
    return (labels - verdicts.measurements[:, CENTRE]) * loaded


class Loading(NamedTuple):
    models: list[Trees]
    mean: float
    slope: float
    """How much of the models' variation holds on rows that they have not seen."""
    floor: float
    """0 for amounts, which keep their log link: matching the total takes a few refunds off."""

    @classmethod
    def fit(cls, pilot: Pilot, verdicts: Verdicts) -> "Loading | None":
        counted = ~set_aside(verdicts.reasons)
        rows = pilot.rows._replace(y=_excesses(pilot.rows.y, verdicts)).take(counted)
        if not rows.y.any():
            return None
        labels, good = pilot.rows.y[counted], pilot.rows.y[verdicts.reasons == 0]
        amounts = good.min(initial=0) >= 0 and labels.sum() > good.sum() / 2
        floor = 0.0 if amounts else -np.inf
        excesses, size = _excesses(pilot.rows.y, verdicts), float(rows.y.std())
        models, unseen = pilot.small_cross_fit(excesses, counted, SIGNIFICANT_SUM * size)
        mean = float(np.average(rows.y, weights=rows.weights))
        # Regress the excesses on their out-of-fold predictions, with White's standard error.
        weighted, variation = (unseen - mean)[counted] * rows.counts / size, (rows.y - mean) / size
        terms = weighted * variation
        if terms.sum() <= _SIGNIFICANT * np.sqrt(np.sum(terms**2)):
            return cls([], mean, 0.0, floor)
        return cls(models, mean, min(terms.sum() / np.sum(weighted**2 / rows.counts), 1), floor)

    def _shares(self, X: Any) -> Array:
        shares = np.full(X.shape[0], self.mean)
        for model in self.models:
            shares += self.slope / len(self.models) * (model.predict(X) - self.mean)
        return shares.clip(self.floor)

    def spread(self, data: Data, verdicts: Verdicts, columns: InMemory) -> Data:
        shares = columns.map_rows(self._shares, data.X, like=data.y)
        labels = np.maximum(data.y - _excesses(data.y, verdicts) + shares, self.floor)
        return data._replace(y=columns.keep(labels))
