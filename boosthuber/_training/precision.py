"""What float32 labels and predictions allow, and the factor that keeps a booster splitting."""

import numpy as np

from boosthuber._noise.labels import LabelSummary
from boosthuber._training.probe import Probe
from boosthuber._training.traits import Traits

_LEAST_RESIDUAL = 0.003  # of the labels' spread; finer fits are not worth the regularisers
# The bar on a split's gain, in squared typical residuals, is the rows per leaf into this number,
_ROWS_PER_LEAF = 200
_LOWEST_BAR, _HIGHEST_BAR = 0.5, 6  # but within these limits.


def require_representable(labels: LabelSummary, traits: Traits) -> None:
    step = float(np.spacing(np.float32(abs(labels.centre))))
    if 0 < labels.spread < traits.float32_steps * step or labels.spread > traits.max_spread:
        raise ValueError(
            f"Labels near {labels.centre:g} with a spread of {labels.spread:g} are beyond the "
            "booster's float32 arithmetic. Centre and scale them, or use "
            "boosthuber.RobustBoostRegressor, which does so in float64."
        )


def gain_factor(traits: Traits, labels: LabelSummary, probe: Probe) -> float:
    """Return the least factor for gradient and Hessian at which real splits pass `min_gain`.

    A larger one would switch off `reg_lambda` and `min_child_weight` more than it must. At this
    one the bar itself stands in for them, the more so the smaller the last tree's leaves were.
    """
    least = _LEAST_RESIDUAL * labels.spread
    if not least or traits.min_gain <= _LOWEST_BAR * least**2:
        return 1.0
    typical = max(probe.sample.quantile(np.abs(probe.residuals), 0.5), least)
    leaves_per_row = len(probe.leaf_sizes()) / probe.sample.size * probe.sample.share
    bar = min(max(_ROWS_PER_LEAF * leaves_per_row, _LOWEST_BAR), _HIGHEST_BAR) * typical**2
    return min(max(1.0, traits.min_gain / bar), 1e30)
