"""`TableRegressor`: a booster's own regressor on a table as users have it."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from boosthuber._columns.encoder import Refusals
from boosthuber._columns.frames import read_role
from boosthuber._columns.selection import Selection, as_table, role_values
from boosthuber._estimation.inputs import features
from boosthuber._storage.state import from_plain_columns, to_plain_columns


class TableRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Reads text, dates and other columns as `RobustBoostRegressor` does, for another regressor.

    The code that `compare` recommends uses it where a table needs more than its numbers.

    Args:
        estimator: a regressor that takes numbers and pandas' categories, such as `LGBMRegressor`.
        drop: the names of columns to leave out.

    Attributes:
        estimator_: the fitted copy.

    >>> from lightgbm import LGBMRegressor
    >>> rows = [["north", "$1,200"], ["south", "$950"]] * 50
    >>> model = TableRegressor(LGBMRegressor(verbose=-1)).fit(rows, [3, 7] * 50)
    >>> model.predict(rows[:2]).round().tolist()
    [3.0, 7.0]
    """

    def __init__(self, estimator: Any, drop: Sequence[Any] = ()) -> None:
        self.estimator = estimator
        self.drop = drop

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit a copy. `sample_weight`, and `groups` and `time` among `params`, may name columns."""
        X, given = as_table(X), {role: params.pop(role, None) for role in ("groups", "time")}
        given["sample_weight"] = sample_weight
        drop = [self.drop] if isinstance(self.drop, str) else self.drop
        self._selection = Selection.of(X, given, drop)
        params |= {role: v for role, v in role_values(X, given).items() if v is not None}
        if sample_weight is not None:
            params["sample_weight"] = read_role(params["sample_weight"], "sample_weight", "weight")
        X, y = features(self, X, Refusals()), read_role(y, "y", "target")
        estimator = clone(self.estimator)
        # Older releases of XGBoost take categories only when told to.
        switches = [name for name in estimator.get_params() if name.endswith("enable_categorical")]
        self.estimator_ = estimator.set_params(**dict.fromkeys(switches, True)).fit(X, y, **params)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.estimator_.predict(features(self, X))

    def __getstate__(self) -> dict[str, Any]:
        return to_plain_columns(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(from_plain_columns(state))
