"""What the trainer needs from a booster's scikit-learn wrapper, whichever library it is from."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from sklearn.base import clone

from boosthuber._formulas.links import Link
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.threads import thread_count

METRIC_NAME = "robust_error"


class BuiltIn(NamedTuple):
    """A booster's own objective."""

    loss: Literal["l2", "l1", "huber", "quantile", "poisson", "tweedie"]
    parameter: float | None = None
    """Huber's δ, the quantile or Tweedie's power. None keeps the booster's default."""

    @property
    def exponentiates(self) -> bool:
        return self.loss in ("poisson", "tweedie")

    @property
    def renews_leaves(self) -> bool:
        """Whether each leaf is set to a quantile of its residuals, once the tree is grown."""
        return self.loss in ("l1", "quantile")


class Stopping(NamedTuple):
    X: Any
    y: Array
    score: Callable[[Array], float]
    """Takes the booster's own predictions for `X`. Lower is better."""
    patience: int
    tol: float


def with_signature(function: Any) -> Any:
    """LightGBM's wrapper inspects its callables every round, which on a small table is dear."""
    function.__signature__ = inspect.signature(function)
    return function


class Library(ABC):
    """Trains with the settings of the user's wrapper, which it never changes."""

    name: ClassVar[str]
    traits: ClassVar[Traits]
    has_collective: ClassVar[bool]
    """Whether its workers offer an objective sums across the cluster."""
    refused_in_names: ClassVar[str]
    """The characters that a column's name must not have."""
    refuses_float_categories: ClassVar[bool]
    _REPLACEABLE: ClassVar[frozenset[str]]
    """Built-in objectives that, like ours, estimate where the labels lie."""

    def __init__(self, estimator: Any, categorical_feature: Any = None) -> None:
        self._kind = type(estimator)
        self.params: dict[str, Any] = estimator.get_params(deep=False)
        self.distributed = any(kind.__name__.startswith("Dask") for kind in self._kind.__mro__)
        self.params.pop("client", None)  # it cannot be copied
        self.client = estimator.client if self.distributed else None
        self.categorical_feature: Any = "auto"
        self.callbacks: list[Any] = []
        """Those that the wrapper was built with."""

    def _wrapper(self, **ours: Any) -> Any:
        wrapper = self._kind(**{**clone(self.params, safe=False), **ours})
        if self.distributed:
            wrapper.client = self.client
        return wrapper

    def _refuse_other_objective(self, objective: Any) -> None:
        if isinstance(objective, str) and objective.lower() not in self._REPLACEABLE:
            raise ValueError(
                f"the estimator's objective={objective!r} would be replaced by ours. Leave it "
                'out, and pass target="mean" for totals or target=0.9 for a quantile'
            )

    @property
    def n_jobs(self) -> int | None:
        return self.params.get("n_jobs") or None

    def suits(self, objective: Any) -> bool:
        """Renewed leaves ignore constraints and slopes."""
        renews = isinstance(objective, BuiltIn) and objective.renews_leaves
        return not renews or self._can_renew_leaves

    @property
    def _can_renew_leaves(self) -> bool:
        return not (self._linear or self._is_set("monotone_constraints"))

    @property
    def needs_own_scale(self) -> bool:
        """Whether a setting promises something of the labels that a log link would break."""
        return self._linear or self._is_set("interaction_constraints")

    @property
    def names_columns(self) -> bool:
        """Whether a setting may refer to the columns by their names or types."""
        settings = "monotone_constraints", "interaction_constraints", "feature_types"
        return self.categorical_feature != "auto" or any(map(self._is_set, settings))

    @property
    def _linear(self) -> bool:
        return str(self.params.get("linear_tree")).lower() in ("true", "+")

    def _is_set(self, name: str) -> bool:
        return self.params.get(name) is not None and len(self.params[name]) > 0

    @property
    @abstractmethod
    def rounds(self) -> int | None:
        """The wrapper's number of rounds, unless that is left at its default."""

    @property
    @abstractmethod
    def learning_rate(self) -> float: ...

    @property
    @abstractmethod
    def patience(self) -> int | None:
        """The wrapper's own number of rounds for early stopping, if it has one."""

    @property
    @abstractmethod
    def drops_trees(self) -> bool:
        """Whether later rounds change earlier trees, as in dart."""

    @abstractmethod
    def quicker(self, learning_rate: float) -> "Library":
        """Return the library for plain boosting on this machine, at that learning rate."""

    def with_small_categories(self) -> "Library":
        """Return the library in which a category of a few rows can have a split of its own."""
        return self

    @abstractmethod
    def small(self, learning_rate: float, penalty: float) -> "Library":
        """Return the library for shallow trees with leaves of a few rows, on this machine.

        Of the user's settings it keeps those about the columns and the threads. A leaf moves only
        by as much as its gradients' sum exceeds `penalty`.
        """

    @abstractmethod
    def with_categories(self, categorical: list[bool]) -> "Library":
        """Return the library for arrays in which these columns hold the codes of categories."""

    @staticmethod
    @abstractmethod
    def category_params(categorical: list[bool]) -> dict[str, Any]:
        """Return the wrapper's settings that say the same."""

    def _local(self, kind: type, params: dict[str, Any]) -> Self:
        local = copy.copy(self)
        local._kind, local.params, local.distributed, local.client = kind, params, False, None
        return local

    @staticmethod
    @abstractmethod
    def objective_params(objective: BuiltIn) -> dict[str, Any]: ...

    @abstractmethod
    def configured(self, objective: Any, rounds: int, own_start: bool, small: bool) -> Any:
        """Return an unfitted wrapper for a `BuiltIn` or a callable, with a raw start of 0.

        With `own_start` the booster keeps its default start, as when users pass our objective.
        A `small` table gets one thread.
        """

    def _threads(self, small: bool) -> dict[str, int]:
        if self.distributed:  # each worker has its own
            return {}
        return {"n_jobs": 1 if small else thread_count(self.n_jobs)}

    @staticmethod
    @abstractmethod
    def is_schedule(callback: Any) -> bool:
        """Whether the callback changes the settings from round to round."""

    @abstractmethod
    def fit(
        self,
        wrapper: Any,
        X: Any,
        y: Any,
        weights: Any,
        stopping: Stopping | None,
        callbacks: Sequence[Any],
    ) -> Any:
        """Fit the wrapper and return its `Booster`."""

    @staticmethod
    @abstractmethod
    def predict(booster: Any, X: Any, rounds: int, first: int = 0) -> Array:
        """Return the raw sum of the trees from round `first` up to `rounds`."""

    @staticmethod
    @abstractmethod
    def export(booster: Any, rounds: int, link: Link) -> Any:
        """Return the first `rounds` as a plain `Booster` that predicts in label units."""

    @staticmethod
    @abstractmethod
    def joined(boosters: Sequence[Any]) -> Any:
        """Return a `Booster` with the trees of all, which must start from 0."""

    @staticmethod
    @abstractmethod
    def rounds_in(booster: Any) -> int: ...

    @staticmethod
    @abstractmethod
    def limit_threads(booster: Any, n_jobs: int | None) -> None:
        """Set the threads with which it predicts. Neither library's saved model keeps them."""

    @staticmethod
    @abstractmethod
    def gains(booster: Any) -> Array:
        """Return each feature's total gain."""

    @staticmethod
    @abstractmethod
    def dumps(booster: Any) -> bytes:
        """Return the model in the library's own stable format."""

    @staticmethod
    @abstractmethod
    def loads(model: bytes) -> Any: ...
