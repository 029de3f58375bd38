"""The scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from boosthuber._audit.new_labels import Auditor
from boosthuber._boosters.registry import library_of
from boosthuber._columns.encoder import Encoder, Refusals
from boosthuber._columns.selection import Selection, as_table, role_values
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.inputs import column_names, features, for_booster, is_dask, numbers
from boosthuber._storage.state import from_plain, to_plain
from boosthuber._tables.frames import from_new_rows
from boosthuber._targets.fitting import Fitted, Fitting
from boosthuber._targets.parameters import PATIENCE, Parameters
from boosthuber._targets.predictor import Predictor
from boosthuber._utilities.arrays import Array
from boosthuber.auditing import Audit
from boosthuber.objectives import Objective

if TYPE_CHECKING:
    import onnx

_WITHOUT_CATEGORIES = "an earlier release saved this model without its categories; fit it again"


def _default_estimator() -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor()


def _weights(X: Any, sample_weight: Any) -> Any:
    return role_values(as_table(X), {"weight": sample_weight})["weight"]


def _scores(detector: Any, X: Any, labels: Array, weights: Array | None) -> Array:
    return np.where(np.isnan(labels), np.nan, detector.score(X, np.nan_to_num(labels), weights))


def _saved_by(release: str, wanted: str) -> ValueError:
    return ValueError(f"this model was saved by boosthuber {release}; fit it again for {wanted}")


def _columns_for(distributed: bool) -> InMemory:
    if not distributed:
        return InMemory()
    from boosthuber._estimation.cluster import OnCluster

    return OnCluster()


class RobustBoostRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gradient boosting on labels of which some are wrong.

    Args:
        estimator: an `LGBMRegressor` (the default), an `XGBRegressor` or the Dask version of
            either, with your own settings. Its objective, start and early stopping are replaced.
        loss: "auto", "huber", "pseudo_huber", "log_cosh", "smooth_l1", "tukey", "cauchy", or an
            objective. "auto" tries ours and the built-in ones and keeps what validates best, or
            is Huber if `delta` or `alpha` is given. A `Quantile` sets `target` to its level.
        delta: δ in label units.
        alpha: the quantile of the absolute residuals to take as δ.
        target: "typical"; "mean" for the mean of the labels that count, whose totals add up;
            a number in (0, 1) for that quantile of them; or a list of such numbers.
        link: "identity", "log", or "auto" for whichever validates better.
        outliers: which flagged labels are set aside. "auto" is those with a named cause: a code,
            a slip by a power of ten, or a lone label ten times beyond all others. "drop" is all
            of them, and "keep" none.
        max_iter: the most rounds. By default the estimator's `n_estimators`; if that is at its
            default too, at least 1000 with early stopping and 100 without.
        early_stopping: True, False, or "auto", which stops early when `X_val` is given or there
            are at least 300 rows, except with dart.
        validation_fraction: the share of rows held out where there is no cross-validation.
        n_iter_no_change: stop after this many rounds without a better validation score.
        tol: how much lower a score must be to count as better.
        random_state: seeds the choice of held-out rows and folds.
        n_jobs: the most threads. By default the estimator's, or else `OMP_NUM_THREADS`.

    Attributes:
        recipe_: what was chosen, in words.
        candidates_: the validation error of each recipe that was tried, in label units.
        booster_: a plain `Booster` whose own predictions are the final ones.
        categories_: the categories of each such column, in the order of their codes.
        date_origins_: for each column of dates, the seconds since 1970 from which it counts.
        link_: "identity" or "log".
        dropped_share_: the share of the labels' total that the final fit left out.
        feature_importances_: each feature's total gain, in squared label units.
        outliers_: a mask of the training rows whose labels are probably wrong.
        scale_: the standard deviation of the good labels' noise around out-of-fold predictions.
        history_: arrays "scale" (δ, or the noise scale) and "bad_share", one value per round.
        n_iter_: the number of rounds in `booster_`.
        validation_score_: the validation error of each round that was tried; lower is better.

    For a list of quantiles, the attributes that describe one model are lists.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(1000, 2))
    >>> y = 10 * X[:, 0] + rng.normal(0, 0.1, 1000)
    >>> y[7] = 30
    >>> RobustBoostRegressor().fit(X, y).outliers_.nonzero()[0].tolist()
    [7]
    """

    _encoder: Encoder

    def __init__(
        self,
        estimator: Any = None,
        loss: str | Objective = "auto",
        *,
        delta: float | None = None,
        alpha: float | None = None,
        target: str | float | Sequence[float] = "typical",
        link: str = "auto",
        outliers: str = "auto",
        max_iter: int | None = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int = PATIENCE,
        tol: float = 0.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.delta = delta
        self.alpha = alpha
        self.target = target
        self.link = link
        self.outliers = outliers
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `estimator__…` reaches the default estimator too."""
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = _default_estimator()
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
        callbacks: Sequence[Any] | None = None,
        categorical_feature: Any = None,
    ) -> Self:
        """Fit, stopping early on `X_val` and `y_val` if given. Their labels may be dirty too.

        `sample_weight`, `groups` and `time` hold a value for each row, or name a column of `X`.
        The time stays a feature; the other two do not, and later tables need not have them.

        Args:
            groups: rows with the same value stay in one fold, unless a feature names the group.
            time: numbers or dates. The latest rows validate, and labels are judged in blocks.
            callbacks: the booster's own, for the one run that is validated.
            categorical_feature: as for `LGBMRegressor.fit`.
        """
        parameters = Parameters.of(self)
        loss = parameters.objective()
        targets = parameters.targets(loss)
        estimator = _default_estimator() if self.estimator is None else self.estimator
        library = library_of(estimator, categorical_feature)
        if self.n_jobs is not None:
            library.params["n_jobs"] = self.n_jobs
        if is_dask(X) and not library.distributed:
            raise ValueError("Dask input needs estimator=DaskLGBMRegressor or DaskXGBRegressor")
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        columns = _columns_for(library.distributed)
        X, given = as_table(X), {"sample_weight": sample_weight, "groups": groups, "time": time}
        self._selection = Selection.of(X, given)
        encoded = features(
            self, X, Refusals(library.refused_in_names, library.refuses_float_categories)
        )
        data = columns.read(encoded, y, *role_values(X, given).values())
        validation = None
        if X_val is not None:
            weights = _weights(X_val, sample_weight_val)
            validation = columns.read(features(self, X_val), y_val, weights, name="y_val")
        if targets == ["typical"]:
            self._warn_if_mostly_zero(data)

        stops = parameters.stops_early(library, len(data.y), validation is not None)
        fitted = Fitting(
            parameters.trainer(library, stops),
            columns,
            loss,
            targets,
            parameters.link_for(loss, library),
            self.outliers,
            stops,
            self.validation_fraction,
            callbacks=[*library.callbacks, *(callbacks or ())],
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        ).fit(data, validation if stops else None)

        self._keep(fitted)
        self.do_early_stopping_ = stops
        for message in fitted.notice, parameters.cut_short(fitted, library):
            if message:
                warnings.warn(message, UserWarning, stacklevel=2)
        return self

    def _keep(self, fitted: Fitted) -> None:
        def each(values: list[Any]) -> Any:
            return values if np.ndim(self.target) else values[0]

        models = [model.trained.trees for model in fitted.models]
        ranks = np.argsort(self.target).argsort() if np.ndim(self.target) else None
        self._predictor = Predictor(models, ranks, fitted.central, fitted.intervals)
        self._detector: Any = fitted.detector
        self._explainer, self._seen = fitted.explainer, fitted.seen
        self.booster_ = each([trees.export() for trees in models])
        self.n_iter_ = each([trees.rounds for trees in models])
        self.link_ = each(["log" if trees.link.log else "identity" for trees in models])
        self.recipe_ = each([model.recipe for model in fitted.models])
        self.candidates_ = each([model.errors for model in fitted.models])
        self.validation_score_ = each([model.trained.scores for model in fitted.models])
        self.outliers_, self.scale_, self.history_ = fitted.outliers, fitted.scale, fitted.history
        self.dropped_share_ = fitted.dropped_share

    def predict(self, X: Any) -> Any:
        """Return float64 predictions; for Dask input, a lazy Dask array.

        A list of quantiles gives a column each, and they never cross.
        """
        check_is_fitted(self)
        ranks = self._predictor.ranks
        width = {} if ranks is None else {"width": len(ranks)}
        columns = _columns_for(is_dask(X))
        return columns.map_rows(self._predictor.predict, numbers(self, X), **width)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², or for a list of quantiles the mean D² of their pinball losses."""
        sample_weight = _weights(X, sample_weight)
        if not np.ndim(self.target):
            return float(super().score(X, y, sample_weight))
        columns = zip(np.asarray(self.predict(X)).T, np.asarray(self.target), strict=True)
        each = partial(d2_pinball_score, y, sample_weight=sample_weight)
        return float(np.mean([each(column, alpha=level) for column, level in columns]))

    def predict_interval(self, X: Any, coverage: float = 0.8) -> Any:
        """Return an (n, 2) array within which a good label falls with probability `coverage`."""
        check_is_fitted(self)
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(f"coverage must be a number in (0, 1), such as 0.8; got {coverage!r}")
        if self._predictor.intervals is None:
            raise _saved_by("0.1", "intervals")
        bounds = partial(self._predictor.quantiles, shares=[(1 - coverage) / 2, (1 + coverage) / 2])
        return _columns_for(is_dask(X)).map_rows(bounds, numbers(self, X), width=2)

    def outlier_score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Return a score that grows with each label's distance. Above 0, it is probably wrong.

        A row without a label gets NaN. If the weights told the noise in `fit`, rows without one
        are judged as light rows.
        """
        check_is_fitted(self)
        columns = _columns_for(is_dask(X))
        data = columns.read(numbers(self, X), y, _weights(X, sample_weight), allow_nan=True)
        return columns.map_rows(partial(_scores, self._detector), *data[:3])

    def audit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Audit:
        """Check new labels as `boosthuber.audit` would, by the fitted models and with no training.

        Rows without a label are skipped. The findings also say if the batch as a whole lies off.
        """
        check_is_fitted(self)
        if self._explainer is None:
            raise _saved_by("0.2 or earlier", "audit")
        data = from_new_rows(X, y, sample_weight, partial(numbers, self))
        found = Auditor(self._predictor, self._detector, self._explainer, self._seen).examine(data)
        return Audit(data, found, data.warnings, X)

    def encode(self, X: Any) -> Any:
        """Return `X` as `booster_` and SHAP take it. A category that `fit` did not see is missing.

        It is a pandas frame if `fit` got named columns or categories, and else a matrix.
        """
        check_is_fitted(self)
        return for_booster(self, X, self._predictor.models[0].booster)

    def to_onnx(self) -> "onnx.ModelProto":
        """Return an ONNX graph of `predict` that takes the table's own columns, text included.

        It needs the extra `[onnx]`, and is checked against `predict` before it is returned.
        """
        from boosthuber._onnx.export import checked_graph

        check_is_fitted(self)
        if self._encoder.left_to_booster:
            raise ValueError(_WITHOUT_CATEGORIES)
        return checked_graph(self._predictor, self._encoder, column_names(self))

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        check_is_fitted(self)
        if self._encoder.left_to_booster:
            raise AttributeError(_WITHOUT_CATEGORIES)
        encodings, names = self._encoder.encodings, column_names(self)
        return {names[e.position]: e.categories for e in encodings if e.reading.kind == "text"}

    @property
    def date_origins_(self) -> dict[Any, float]:
        check_is_fitted(self)
        encodings, names = self._encoder.encodings, column_names(self)
        return {names[e.position]: e.origin for e in encodings if e.reading.kind == "date"}

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        return np.mean([trees.gains() for trees in self._predictor.models], axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return to_plain(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(from_plain(state))

    def _warn_if_mostly_zero(self, data: Data) -> None:
        zeros = float((data.y == 0).mean())
        if 0.5 < zeros < 1:
            warnings.warn(
                f"{zeros:.0%} of the labels are 0, so the typical value is 0 for most rows. For "
                'expected amounts and totals that add up, pass target="mean".',
                UserWarning,
                stacklevel=3,
            )
