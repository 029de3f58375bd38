"""The estimator's steps: judge the labels, then fit a model for each target, and the intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.identity import names_groups
from boosthuber._estimation.splits import make_folds
from boosthuber._estimation.trainer import Trained, Trainer
from boosthuber._labels.assessment import Assessment, assess
from boosthuber._labels.detector import Detector
from boosthuber._labels.reasons import Explainer
from boosthuber._targets.intervals import Intervals, fit_intervals
from boosthuber._targets.judged import Judged
from boosthuber._targets.notice import notice, share_of_total
from boosthuber._targets.novelty import Seen
from boosthuber._targets.targets import Setting, target_for
from boosthuber._targets.training import SAMPLE_SIZE, Model, Training
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile
from boosthuber.objectives import Objective


class Fitted(NamedTuple):
    models: list[Model]
    central: int
    """The place of the model that lies nearest to the typical label."""
    detector: Detector
    explainer: Explainer
    seen: Seen
    intervals: Intervals
    outliers: Any
    scale: float
    history: dict[str, Array]
    dropped_share: float
    notice: str | None


@dataclass(frozen=True)
class Fitting:
    trainer: Trainer
    columns: InMemory
    loss: Objective | None
    targets: Sequence[str | float]
    link: str
    outliers: str
    stops: bool
    holdout: float
    """The share of rows to hold out for one validated run."""
    callbacks: Sequence[Any]
    seed: int

    def fit(self, data: Data, validation: Data | None) -> Fitted:
        typical = self.targets[0] == "typical"
        # They are read dozens of times, and Dask would compute them anew for each.
        data = Data(data.X, *(c if c is None else self.columns.keep(c) for c in data[1:]))
        found = assess(
            data,
            self.columns,
            self.trainer.library,
            self.trainer.max_rounds,
            sample_size=SAMPLE_SIZE,
            link=self.link if typical else "auto",
            seed=self.seed,
        )
        training = self._training(found, data, validation)
        table, sample = training.table, training.sample
        setting = Setting(found, table, sample, self.link, self.loss)
        models = [training.model(target_for(name, setting)) for name in self.targets]
        central = int(
            np.argmin([abs(t - 0.5) if isinstance(t, float) else 0 for t in self.targets])
        )
        reasons, aside = found.verdicts.reasons, table.aside
        return Fitted(
            models,
            central,
            found.fit.detector,
            found.explainer,
            Seen.of(found.pilot.rows.X, found.fit.expected.predictions),
            fit_intervals(found, sample, models[central], typical or self.targets[central] == 0.5),
            self.columns.lasting(reasons > 0),
            _scale(found),
            _history(models[central].trained if typical else None, found, table),
            share_of_total(data, aside),
            notice(data, reasons, aside),
        )

    def _training(self, found: Assessment, data: Data, validation: Data | None) -> Training:
        columns, sample, folds = self.columns, found.pilot.rows, found.pilot.folds
        if data.weights is not None:  # the booster's penalties refer to the user's own weights
            mean = float(data.weights.sum() / (data.weights > 0).sum())
            sample = sample._replace(weights=mean * sample.counts)
        if sample.groups is not None and names_groups(sample.X, sample.groups):
            # The model is then meant for known groups too, and held-out ones would hide that.
            data, sample = data._replace(groups=None), sample._replace(groups=None)
            folds = make_folds(sample, self.seed)

        def judged(rows: Data, columns: InMemory) -> Judged:
            return Judged(rows, found.verdicts_on(rows, columns), columns, self.outliers)

        return Training(
            self.trainer,
            Judged(data, found.verdicts, columns, self.outliers),
            Judged(sample, found.pilot_verdicts, InMemory(), self.outliers),
            folds,
            validation and judged(validation, columns),
            validation and judged(columns.sample(validation, SAMPLE_SIZE, self.seed), InMemory()),
            self.stops,
            self.holdout,
            self.callbacks,
            self.seed,
        )


def _scale(found: Assessment) -> float:
    rows, good = found.pilot.rows, found.fit.used & (found.pilot_verdicts.reasons == 0)
    residuals = np.abs(rows.y - found.fit.expected.predictions)
    return quantile(residuals[good], 0.5, rows.counts[good]) / NORMAL_MAD if good.any() else 0.0


def _history(final: Trained | None, found: Assessment, table: Judged) -> dict[str, Array]:
    """A built-in keeps none. The pilot's is then stretched over the final model's rounds."""
    run, aside = found.fit.first, 0.0
    assert run is not None  # the estimator always trains its own
    if final and len(final.history):  # it saw only the bad labels that were not set aside
        weights = 1.0 + 0 * table.data.y if table.data.weights is None else table.data.weights
        run, aside = final, float((weights * table.aside).sum() / weights.sum())
    places = np.linspace(0, len(run.history) - 1, (final or run).trees.rounds).round()
    scales, shares = run.history[places.astype(int)].T
    return {"scale": scales * run.trees.link.slope, "bad_share": aside + (1 - aside) * shares}
