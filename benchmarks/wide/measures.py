"""One task's figures, by section. Errors are ours over the built-in's."""

import warnings
from functools import cache, partial

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, mean_pinball_loss

import boosthuber
from benchmarks.accuracy import COVERAGE, interval_score
from benchmarks.wide import built_ins
from benchmarks.wide.built_ins import BARE_ROUNDS, L2, cached, wrapper
from benchmarks.wide.tasks import FAULT_SHARE, Split, Task, prepare
from boosthuber._boosters.library import BuiltIn
from boosthuber._comparison.corruptions import corrupt

# Of the labels' spread, added to both errors, since a target that the features give away has none.
FLOOR, INTERVAL_FLOOR = 0.02, 0.1
QUANTILE, BATCH = 0.95, 200
LEVELS = (0.1, 0.5, 0.9, 0.95)
_TIED = 0.001  # of the spread: a label this near a quantile may count on either side


class Measures:
    def __init__(self, split: Split, booster: str) -> None:
        self.split, self.booster = split, booster
        self.fitted = cache(self._fitted)

    def _fitted(self, state: str, target: str | float) -> boosthuber.RobustBoostRegressor:
        model = boosthuber.RobustBoostRegressor(wrapper(self.booster), target=target)
        return model.fit(self.split.X, getattr(self.split, state))

    def _theirs(self, function, state: str, *more: object) -> np.ndarray:
        split = self.split
        return cached(function, self.booster, split.X, getattr(split, state), split.X_test, *more)

    def _ratio(self, error, ours: np.ndarray, theirs: np.ndarray, floor: float = FLOOR) -> float:
        floor *= self.split.spread
        return float((error(ours) + floor) / (error(theirs) + floor))

    def _mae(self, predictions: np.ndarray) -> float:
        return np.abs(predictions - self.split.y_test).mean()

    def _rmse(self, predictions: np.ndarray) -> float:
        return np.sqrt(np.mean((predictions - self.split.y_test) ** 2))

    def labels(self, state: str) -> dict[str, float]:
        X, true, y = self.split.X, self.split.clean, getattr(self.split, state)
        # In LightGBM the audit runs as users call it, with its own settings.
        found = boosthuber.audit(
            X, y, estimator=wrapper(self.booster) if self.booster == "xgboost" else None
        )
        model = self.fitted(state, "mean")
        figures = {"total": (model.predict(X).mean() - true.mean()) / np.abs(true).mean()}
        if state == "clean":
            return figures | {
                "flagged": found.wrong.mean(),
                "estimator flagged": model.outliers_.mean(),
            }
        bad = y != true  # a slip leaves a zero as it is
        residuals = cached(built_ins.residual_sizes, self.booster, X, y)
        return figures | {
            "F1": f1_score(bad, found.wrong),
            "estimator F1": f1_score(bad, model.outliers_),
            "precision": average_precision_score(bad, found.score),
            "residual precision": average_precision_score(bad, residuals),
        }

    def objectives(self, state: str) -> dict[str, float]:
        X, y, theirs = (
            self.split.X,
            getattr(self.split, state),
            self._theirs(built_ins.bare_l1, state),
        )
        models = {
            repr(objective): wrapper(self.booster, objective, BARE_ROUNDS).fit(X, y)
            for objective in (boosthuber.AutoRobust(), boosthuber.Huber())
        }
        return {
            name: self._ratio(self._mae, model.predict(self.split.X_test), theirs)
            for name, model in models.items()
        }

    def quantiles(self, state: str) -> dict[str, float]:
        """The built-in gets clean labels."""
        split, figures = self.split, {}
        for level in LEVELS:
            model = wrapper(self.booster, boosthuber.Quantile(level), BARE_ROUNDS)
            ours = model.fit(split.X, getattr(split, state)).predict(split.X_test)
            theirs = self._theirs(built_ins.bare_quantile, "clean", level)
            loss = partial(mean_pinball_loss, split.y_test, alpha=level)
            figures[f"Quantile({level})"] = self._ratio(loss, ours, theirs)
            for name, predictions in ("share", ours), ("built-in share", theirs):
                below = (split.y_test < predictions + s * _TIED * split.spread for s in (-1, 1))
                figures[f"{name} below {level}"] = float(np.clip(level, *map(np.mean, below)))
        return figures

    def over_expert(self, predictions: np.ndarray, state: str) -> float:
        return self._ratio(self._mae, predictions, self._theirs(built_ins.expert, state))

    def over_quantiles(self, bounds: np.ndarray) -> float:
        levels = (BuiltIn("quantile", (1 + side * COVERAGE) / 2) for side in (-1, 1))
        ends = np.column_stack([self._theirs(built_ins.refitted, "clean", q) for q in levels])
        score = partial(interval_score, labels=self.split.y_test)
        return self._ratio(score, bounds, ends, INTERVAL_FLOOR)

    def estimator(self, state: str) -> dict[str, float]:
        """The built-in means and quantiles get clean labels, since dirty ones break them."""
        new, y = self.split.X_test, self.split.y_test
        typical, mean, quantile = (self.fitted(state, t) for t in ("typical", "mean", QUANTILE))
        built_in = partial(self._theirs, built_ins.refitted, "clean")
        low, high = typical.predict_interval(new, 0.95).T
        return {
            "typical": self.over_expert(typical.predict(new), state),
            "mean": self._ratio(self._rmse, mean.predict(new), built_in(L2)),
            "quantile": self._ratio(
                partial(mean_pinball_loss, y, alpha=QUANTILE),
                quantile.predict(new),
                built_in(BuiltIn("quantile", QUANTILE)),
            ),
            "interval": self.over_quantiles(typical.predict_interval(new, COVERAGE)),
            "coverage": np.mean((low <= y) & (y <= high)),
            "negative": max(map(self._negative_share, (typical, mean, quantile))),
        }

    def batches(self, state: str) -> dict[str, float]:
        """`model.audit` on the test rows, as published and doubled."""
        model, X, y = self.fitted(state, "typical"), self.split.X_test, self.split.y_test
        batches = [slice(first, first + BATCH) for first in range(0, len(y) - BATCH + 1, BATCH)]

        def alarms(factor: float, parts: list[slice]) -> int:
            findings = (model.audit(X[rows], factor * y[rows]).findings for rows in parts)
            return sum(each[0].startswith(("The labels", "Of the labels")) for each in findings)

        noise, level = np.median(np.abs(y - model.predict(X))), np.median(np.abs(y))
        telling = batches if noise < level / 2 else []
        spoiled = corrupt(np.empty(0), y, "mixed", FAULT_SHARE, np.random.default_rng(0)).y
        found = model.audit(X, y)
        return {
            "batches": len(batches),
            "false alarms": alarms(1, batches),
            "alarm on all rows": alarms(1, [slice(None)]),
            "doubled batches": len(telling),
            "missed batches": len(telling) - alarms(2, telling),
            "new flagged": found.wrong.mean(),
            "new coverage": np.mean((found.low <= y) & (y <= found.high)),
            "new F1": f1_score(spoiled != y, model.audit(X, spoiled).wrong),
        }

    def _negative_share(self, model: boosthuber.RobustBoostRegressor) -> float:
        """Of the predictions of `booster_`, which cannot clip them, if no label is negative."""
        new = self.split.X_test
        predict = getattr(model.booster_, "inplace_predict", model.booster_.predict)
        below = predict(new) < 0
        return float(below.mean()) if self.split.clean.min() >= 0 else np.nan


def measure(task: Task, booster: str, sections: list[str]) -> dict[str, object]:
    measures = Measures(prepare(task), booster)
    figures = {"task": task.name, "part": task.part, "booster": booster}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about zeros, ids and labels set aside
        for section in sections:
            for state in ("clean", "dirty"):
                found = getattr(measures, section)(state)
                figures |= {f"{state} {name}": value for name, value in found.items()}
    return figures
