"""The models that are compared, all with the same trees."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import library_named, library_of, plain_params, wrapper_class
from boosthuber._comparison.goals import Goal
from boosthuber._estimation.candidates import spread_of
from boosthuber._estimation.data import Data
from boosthuber._estimation.recipes import Recipe, built_in_recipes, quantile_recipes
from boosthuber._estimation.trainer import Trainer, Validation
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD
from boosthuber.objectives import OBJECTIVES, Quantile
from boosthuber.regressor import RobustBoostRegressor

# Coarser than the boosters' defaults, so that hundreds of models train within a minute.
LEARNING_RATE, BINS, MAX_ROUNDS, PATIENCE = 0.2, 63, 300, 10
LARGEST_LABEL = 1e30  # keeps absurd labels inside the boosters' float32
_DIGITS = 4  # of a δ or of a start on the log scale, so that the code for it is short

ESTIMATOR = "RobustBoostRegressor"
PRESCIENT = "prescient"
# Each method's names among the built-in recipes. The validation rows choose among several.
BUILT_INS = {
    "L2": ("L2",),
    "L1": ("L1",),
    "L1 on log y": ("L1 on log y",),
    "default Huber": ("default Huber",),
    "tuned Huber": ("narrow Huber", "Huber", "wide Huber"),
    "Tweedie": ("Tweedie",),
    "Poisson": ("Poisson",),
    "quantile": ("quantile",),
    "quantile on log y": ("quantile on log y",),
}
_RIVALS = {
    "typical": ("L2", "L1", "L1 on log y", "default Huber", "tuned Huber"),
    "mean": ("L2", "L1", "Tweedie", "Poisson"),
}
_QUANTILES = ("quantile", "quantile on log y")  # rivals and prescient recipes for any other goal
_PRESCIENT_RECIPES = {
    "typical": ("L2", "L1", "Huber", "L1 on log y"),
    "mean": ("L2", "Tweedie", "Poisson"),
}


class Fitted(NamedTuple):
    predict: Callable[[Array], Array]
    rounds: int
    model: "Model"
    """What gives the same trees without validation rows."""
    score: float = 0.0
    """The error on the validation rows."""


def trees(booster: str) -> Any:
    params = plain_params(booster, LEARNING_RATE, BINS, threads=1)
    return wrapper_class(booster)(n_estimators=MAX_ROUNDS, **params)


class Boosting(NamedTuple):
    """One run of a built-in recipe, or of one of our objectives as users pass it."""

    booster: str
    recipe: Recipe
    rounds: int = MAX_ROUNDS

    @property
    def label_range(self) -> tuple[float, float]:
        """The labels that it can take. Others are moved to the nearer end."""
        link = self.recipe.link
        if link is None or not link.log:
            return -LARGEST_LABEL, LARGEST_LABEL
        return 0.0 if link.shift or self.recipe.exponentiates else link.floor, LARGEST_LABEL

    def fit(self, rows: Data, categorical: list[bool], validation: Validation | None) -> Fitted:
        def within_range(rows: Data) -> Data:
            return rows._replace(y=rows.y.clip(*self.label_range))

        if validation is not None:
            validation = validation._replace(rows=within_range(validation.rows))
        trainer = Trainer(
            library_of(trees(self.booster)).with_categories(categorical), self.rounds, PATIENCE
        )
        with np.errstate(
            over="ignore", invalid="ignore"
        ):  # wild labels can make a built-in diverge
            grown, scores, _ = trainer.train(self.recipe, within_range(rows), validation)
        score = float(np.nan_to_num(scores, nan=np.inf).min(initial=np.inf))
        return Fitted(grown.predict, grown.rounds, self._replace(rounds=grown.rounds), score)


class Estimator(NamedTuple):
    """`RobustBoostRegressor`, which chooses its link and rounds from the training rows alone."""

    booster: str
    target: str | float

    @property
    def params(self) -> dict[str, Any]:
        target = {} if self.target == "typical" else {"target": self.target}
        return {**target, "early_stopping": True, "n_iter_no_change": PATIENCE}

    def fit(self, rows: Data, categorical: list[bool], validation: Validation | None) -> Fitted:
        wrapper = trees(self.booster)
        wrapper.set_params(**library_named(self.booster).category_params(categorical))
        estimator = RobustBoostRegressor(wrapper, **self.params)
        with warnings.catch_warnings():
            # The summary tells of zeros and wrong labels once.
            warnings.filterwarnings(
                "ignore", ".* of the labels are 0|Outliers hold|Training ended at"
            )
            estimator.fit(rows.X, rows.y, rows.weights, groups=rows.groups, time=rows.time)
        return Fitted(estimator.predict, estimator.n_iter_, self)


Model = Boosting | Estimator


def fitted(
    model: Model, rows: Data, categorical: list[bool], validation: Validation | None = None
) -> Fitted:
    """Fit as to a frame, whose categories are those of its own rows. Any other is missing."""
    known = {k: np.unique(rows.X[:, k]) for k in np.flatnonzero(categorical)}

    def recoded(X: Array) -> Array:
        X = X.copy() if known else X
        for k, values in known.items():
            codes = values.searchsorted(X[:, k]).clip(max=len(values) - 1)
            X[:, k] = np.where(values[codes] == X[:, k], codes, np.nan)
        return X

    if validation is not None:
        validation = validation._replace(
            rows=validation.rows._replace(X=recoded(validation.rows.X))
        )
    fit = model.fit(rows._replace(X=recoded(rows.X)), categorical, validation)
    return fit._replace(predict=lambda X: fit.predict(recoded(X)))


def contenders(
    booster: str, rows: Data, goal: Goal, objectives: list[str]
) -> dict[str, list[Model]]:
    """Return each method's candidates for these training rows."""
    built_in = _built_in_models(booster, rows, goal)
    methods: dict[str, list[Model]] = {
        method: [built_in[name] for name in BUILT_INS[method]]
        for method in _RIVALS.get(str(goal.name), _QUANTILES)
        if BUILT_INS[method][0] in built_in
    }
    ours = [OBJECTIVES[name]() for name in objectives]
    for objective in [Quantile(goal.name)] if isinstance(goal.name, float) else ours:
        methods[repr(objective)] = [Boosting(booster, Recipe(objective, None))]
    return methods | {ESTIMATOR: [Estimator(booster, goal.name)]}


def prescient(booster: str, rows: Data, goal: Goal) -> dict[str, list[Model]]:
    built_in = _built_in_models(booster, rows, goal)
    names = _PRESCIENT_RECIPES.get(str(goal.name), _QUANTILES)
    return {PRESCIENT: [built_in[name] for name in names if name in built_in]}


def _built_in_models(booster: str, rows: Data, goal: Goal) -> dict[str, Boosting]:
    sd, labels = spread_of(rows) / NORMAL_MAD, rows.y.clip(-LARGEST_LABEL, LARGEST_LABEL)
    # Among amounts a negative label is a fault, and no reason to give up the logarithm.
    labels = labels.clip(min=0) if goal.amounts else labels
    if isinstance(goal.name, float):
        recipes = quantile_recipes(labels, goal.name)
    else:
        recipes = built_in_recipes(labels, sd, log_sd=1.0)
    return {
        name: Boosting(booster, _rounded(recipe))
        for name, recipe in recipes.items()
        if goal.amounts or not (recipe.link and recipe.link.log)
    }


def _rounded(recipe: Recipe) -> Recipe:
    (loss, parameter), link = recipe
    if link is not None and link.log:
        link = link._replace(centre=round(link.centre, _DIGITS), shift=float(link.shift))
    if loss == "huber" and parameter:
        parameter = float(f"{parameter:.{_DIGITS}g}")
    return Recipe(BuiltIn(loss, parameter), link)
