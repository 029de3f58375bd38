"""What the trainer needs from a booster's scikit-learn wrapper, whichever library it is from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from sklearn.base import clone

from boosthuber._formulas.links import Link
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array

METRIC_NAME = "robust_error"


class BuiltIn(NamedTuple):
    """A booster's own objective."""

    loss: Literal["l2", "l1", "huber", "quantile", "poisson", "tweedie"]
    parameter: float | None = None
    """Huber's δ, the quantile or Tweedie's power. None keeps the booster's default."""

    @property
    def exponentiates(self) -> bool:
        return self.loss in ("poisson", "tweedie")


class Stopping(NamedTuple):
    X: Any
    y: Array
    score: Callable[[Array], float]
    """Takes the booster's own predictions for `X`. Lower is better."""
    patience: int
    tol: float


class Library(ABC):
    """Trains with the settings of the user's wrapper, which it never changes."""

    name: ClassVar[str]
    traits: ClassVar[Traits]
    has_collective: ClassVar[bool]
    """Whether its workers offer an objective sums across the cluster."""
    _REPLACEABLE: ClassVar[frozenset[str]]
    """Built-in objectives that, like ours, estimate where the labels lie."""

    def __init__(self, estimator: Any, categorical_feature: Any = None) -> None:
        self._kind = type(estimator)
        self.params: dict[str, Any] = estimator.get_params(deep=False)
        self.distributed = any(kind.__name__.startswith("Dask") for kind in self._kind.__mro__)
        self.params.pop("client", None)  # it cannot be copied
        self.client = estimator.client if self.distributed else None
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
    @abstractmethod
    def rounds(self) -> int | None: ...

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

    @abstractmethod
    def small(self, learning_rate: float, penalty: float) -> "Library":
        """Return the library for shallow trees with leaves of a few rows, on this machine.

        Of the user's settings it keeps those about the columns and the threads. A leaf moves only
        by as much as its gradients' sum exceeds `penalty`.
        """

    @abstractmethod
    def with_categories(self, categorical: list[bool]) -> "Library":
        """Return the library for arrays in which these columns hold the codes of categories."""

    def _local(self, kind: type, params: dict[str, Any]) -> Self:
        local = copy.copy(self)
        local._kind, local.params, local.distributed, local.client = kind, params, False, None
        return local

    @staticmethod
    @abstractmethod
    def objective_params(objective: BuiltIn) -> dict[str, Any]: ...

    @abstractmethod
    def configured(self, objective: Any, rounds: int, own_start: bool = False) -> Any:
        """Return an unfitted wrapper for a `BuiltIn` or a callable, with a raw start of 0.

        With `own_start` the booster keeps its default start, as when users pass our objective.
        """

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
    def gains(booster: Any) -> Array:
        """Return each feature's total gain."""

    @staticmethod
    @abstractmethod
    def dumps(booster: Any) -> bytes:
        """Return the model in the library's own stable format."""

    @staticmethod
    @abstractmethod
    def loads(model: bytes) -> Any: ...
