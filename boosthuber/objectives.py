"""The objectives: one object to pass to either booster, through any of its interfaces."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boosthuber._boosters.callers import refuse_lightgbm_on_dask
from boosthuber._boosters.serving import Runs
from boosthuber._formulas import losses
from boosthuber._noise.labels import LabelSummary, summarise
from boosthuber._training.derivatives import (
    Round,
    Rule,
    columns,
    new_derivatives,
    quiet_overflow,
    write_derivatives,
)
from boosthuber._training.leaves import Leaves
from boosthuber._training.mixture import Mixture
from boosthuber._training.probe import Probe
from boosthuber._training.quantile import SmoothedPinball, TrainingQuantile
from boosthuber._training.run import Configuration
from boosthuber._training.thresholds import (
    DeltaChoices,
    Hessian,
    Threshold,
    ThresholdStep,
    TrainingThreshold,
)
from boosthuber._utilities.arrays import Rows, check_rows, require_finite
from boosthuber._utilities.communicator import ALONE
from boosthuber._utilities.formats import FORMAT, require_known_format
from boosthuber.metrics import LightGBMMetric, XGBoostMetric

_PURE_PULL = 0.05  # of a suspect outside training, where no tree has a group to find
Derivatives = tuple[NDArray[np.float32], NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Objective(ABC):
    """What all objectives share. They are immutable, and copies and pickles hold no state."""

    fit_intercept: bool = True
    _runs: Runs = field(default_factory=Runs, init=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, got {self.fit_intercept!r}")

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Derivatives:
        """Answer a booster. XGBoost looks for the name `sample_weight`; LightGBM counts three."""
        return self._runs.serve(self._configuration(), first, second, sample_weight)

    def loss(self, y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.float64]:
        """Return the loss of each row. An adaptive δ comes from these residuals alone.

        >>> Huber(delta=1).loss([3, 5, 8], [2.5, 5, 10])
        array([0.125, 0.   , 1.5  ])
        """
        rows = check_rows(y_true, y_pred, None)
        require_finite(rows.labels, "y_true")
        require_finite(rows.predictions, "y_pred")
        values = np.empty(rows.labels.shape)
        with quiet_overflow():
            for target, column in zip(rows.targets(), columns(values), strict=True):
                r = np.subtract(target.predictions, target.labels, dtype=np.float64)
                column[:] = self._pure_step(target).losses(r, target)
        return values

    def gradient_hessian(
        self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Derivatives:
        """Return the float32 derivatives by the prediction, with no start logic and no memory.

        >>> Huber(delta=1, hessian="irls").gradient_hessian([3, 5, 8], [2.5, 5, 10])
        (array([-0.5,  0. ,  1. ], dtype=float32), array([1. , 1. , 0.5], dtype=float32))
        """
        rows = check_rows(y_true, y_pred, sample_weight)
        gradient, hessian = new_derivatives(rows)
        with quiet_overflow():
            for target, g, h in zip(
                rows.targets(), columns(gradient), columns(hessian), strict=True
            ):
                write_derivatives(self._pure_step(target), target, g, h)
        return gradient, hessian

    def xgboost_metric(self) -> XGBoostMetric:
        """Return an early-stopping metric that outliers cannot steer, for XGBoost.

        Pass it as `custom_metric=` to `train` and `cv`, or as `eval_metric=` to `XGBRegressor`.
        """
        return XGBoostMetric(self._metric_level)

    def lightgbm_metric(self) -> LightGBMMetric:
        """Return an early-stopping metric that outliers cannot steer, for LightGBM.

        Pass it as `feval=` to `train` and `cv`, or as `eval_metric=` to `LGBMRegressor.fit`. Give
        `LGBMRegressor` `metric="None"` too, or it also stops on squared error.
        """
        return LightGBMMetric(self._metric_level)

    @property
    def _metric_level(self) -> float | None:
        return None

    def __repr__(self) -> str:
        changed = [
            f"{f.name}=" * bool(f.kw_only) + repr(getattr(self, f.name))
            for f in sorted(fields(self), key=lambda f: f.name == "fit_intercept")
            if f.init and getattr(self, f.name) != f.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        # Not `get_params`: the boosters would pass `objective__delta` on as an unknown parameter.
        return replace(self)

    def __deepcopy__(self, memo: object) -> Self:
        # LightGBM copies its parameters on the client, before any worker starts. An error raised
        # on the workers can leave one of them waiting for ever on another's closed socket.
        refuse_lightgbm_on_dask()
        return replace(self)

    def __getstate__(self) -> dict[str, Any]:
        settings = {f.name: getattr(self, f.name) for f in fields(self) if f.init}
        return {"format": FORMAT, **settings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_format(state)
        settings = {f.name: state[f.name] for f in fields(self) if f.init}
        self.__dict__.update(settings, _runs=Runs())

    @abstractmethod
    def _pure_step(self, rows: Rows) -> Mixture | SmoothedPinball | ThresholdStep: ...

    @abstractmethod
    def _configuration(self) -> Configuration: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class DeltaObjective(Objective):
    """An objective that treats residuals within a threshold δ like squared error does.

    Args:
        delta: δ in label units.
        alpha: take δ anew each round as this quantile of the absolute residuals, in (0, 1].
            With neither, δ is a multiple of the residuals' standard deviation, estimated
            as their median absolute deviation from their median over 0.6745. In training
            it follows the good labels' noise, and narrows as the share of bad ones grows.
        hessian: "constant" (1), "irls" (gradient / r), "exact" (the second derivative, or 1 where
            it vanishes), or "auto" (IRLS with a floor).
        fit_intercept: move the booster to the median label first and make up for the labels'
            units. A start that you set is respected.
    """

    delta: float | None = None
    alpha: float | None = None
    hessian: Hessian = "auto"
    _loss: ClassVar[losses.Loss]
    _per_delta: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delta is not None and self.alpha is not None:
            raise ValueError("give delta or alpha, not both: alpha chooses delta from the data")
        if self.delta is not None and not (_is_number(self.delta) and 0 < self.delta < math.inf):
            raise ValueError(f"delta must be a finite number above 0, got {self.delta!r}")
        if self.alpha is not None and not (_is_number(self.alpha) and 0 < self.alpha <= 1):
            raise ValueError(f"alpha must be a number in (0, 1], got {self.alpha!r}")
        if self.hessian not in get_args(Hessian):
            raise ValueError(f"hessian must be one of {get_args(Hessian)}, got {self.hessian!r}")

    @property
    def redescending(self) -> bool:
        """Whether the pull of far rows fades, which makes the loss non-convex."""
        return self._loss.redescending

    @property
    def _is_textbook(self) -> bool:
        return not self.fit_intercept and self.hessian != "auto"

    def _choices(self) -> DeltaChoices:
        delta, alpha = (None if x is None else float(x) for x in (self.delta, self.alpha))
        return DeltaChoices(self._loss, delta, alpha, self.hessian, self._per_delta)

    def _pure_step(self, rows: Rows) -> ThresholdStep:
        return Threshold(self._choices(), rows, ALONE).update(rows)

    def _training_rule(self, rows: Rows, probe: Probe, labels: LabelSummary) -> Rule:
        choices = self._choices()
        if self._is_textbook:
            return Threshold(choices, rows, probe.communicator)
        if self.fit_intercept:
            choices = choices._replace(per_delta=False)
        return TrainingThreshold(choices, rows, probe, labels)

    def _configuration(self) -> Configuration:
        return Configuration(self._training_rule, self.fit_intercept, self._is_textbook)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


class Huber(DeltaObjective):
    """r²/2 within δ and δ(|r| - δ/2) beyond. The default δ is 1.345 standard deviations.

    >>> Huber(delta=1).loss([0], [10])
    array([9.5])
    """

    _loss = losses.HuberLoss()


class PseudoHuber(DeltaObjective):
    """δ²(√(1 + (r/δ)²) - 1), a smooth Huber. The default δ is 1.345 standard deviations.

    >>> PseudoHuber(delta=3).loss([0], [4])
    array([6.])
    """

    _loss = losses.PseudoHuberLoss()


class LogCosh(DeltaObjective):
    """δ² ln cosh(r/δ), a smooth Huber. The default δ is 1.345 standard deviations.

    >>> LogCosh(delta=1).loss([0], [800]).round(4)
    array([799.3069])
    """

    _loss = losses.LogCoshLoss()


class SmoothL1(DeltaObjective):
    """Huber / δ, whose tails have slope 1.

    With `fit_intercept=True` it trains exactly like `Huber`: the minimiser is the same, and
    dividing by δ would make the steps depend on the labels' units.

    >>> SmoothL1(delta=2).loss([0], [10])
    array([9.])
    """

    _loss = losses.HuberLoss()
    _per_delta = True


class Tukey(DeltaObjective):
    """δ²/6 (1 - (1 - (r/δ)²)³) within δ and constant beyond, where rows have no pull at all.

    The default δ is 4.685 standard deviations, taken in training for each row.

    >>> Tukey(delta=6).loss([0, 0], [6, 1000])
    array([6., 6.])
    """

    _loss = losses.TukeyLoss()


class Cauchy(DeltaObjective):
    """δ²/2 ln(1 + (r/δ)²), whose pull fades like 1/r.

    The default δ is 2.385 standard deviations, taken in training for each row.

    >>> Cauchy(delta=1).loss([0], [1]).round(4)
    array([0.3466])
    """

    _loss = losses.CauchyLoss()


class AutoRobust(Objective):
    """Learns how many labels are bad and how noisy the good ones are, and ignores the bad ones.

    There is nothing to tune. `fit_intercept` is as for `Huber`.

    >>> y = np.r_[np.linspace(-1, 1, 99), 1000]
    >>> gradient, _ = AutoRobust().gradient_hessian(y, np.zeros(100))
    >>> bool(abs(gradient[-1]) < abs(gradient[0]) / 5)
    True
    """

    def _pure_step(self, rows: Rows) -> Mixture:
        probe = Probe(rows, ALONE)
        labels = summarise(rows.labels, rows.weights, probe.sample, ALONE)
        now = Round(Leaves.one(len(rows.labels), probe))
        return Mixture(rows, probe, labels).update(rows, now, _PURE_PULL)

    def _configuration(self) -> Configuration:
        return Configuration(Mixture, self.fit_intercept)


@dataclass(frozen=True, repr=False)
class Quantile(Objective):
    """The value below which `level` of the labels lie, by a smoothed pinball loss.

    In training, codes and labels beyond a gap lose their say, and a long real tail keeps all of it.
    Its metrics score the quantile. `fit_intercept` is as for `Huber`.

    >>> Quantile(0.9).loss([0, 1, 2, 100, -100], [0, 0, 0, 0, 0])[-2:].round()
    array([90., 10.])
    """

    level: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (_is_number(self.level) and 0 < self.level < 1):
            raise ValueError(f"level must be a number between 0 and 1, got {self.level!r}")

    @property
    def _metric_level(self) -> float:
        return float(self.level)

    def _pure_step(self, rows: Rows) -> SmoothedPinball:
        return SmoothedPinball.of(float(self.level), Probe(rows, ALONE))

    def _configuration(self) -> Configuration:
        return Configuration(partial(TrainingQuantile, float(self.level)), self.fit_intercept)


# Those that aim at the typical label, by the names that the estimator and the commands take.
OBJECTIVES: dict[str, type[Objective]] = {
    "auto": AutoRobust,
    "huber": Huber,
    "pseudo_huber": PseudoHuber,
    "log_cosh": LogCosh,
    "smooth_l1": SmoothL1,
    "tukey": Tukey,
    "cauchy": Cauchy,
}
