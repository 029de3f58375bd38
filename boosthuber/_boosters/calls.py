"""The boosters' calling conventions."""

from typing import Any

import numpy as np

from boosthuber._utilities.arrays import Rows, check_rows


def is_native(second: Any) -> bool:
    """Whether a call's second argument is a `DMatrix` or `Dataset`, as `train` and `cv` pass."""
    return hasattr(second, "get_label")


def read_call(first: Any, second: Any, sample_weight: Any) -> Rows:
    """Accept `(predictions, DMatrix or Dataset)` and `(labels, predictions, weights)`."""
    if not is_native(second):
        labels, predictions = first, second
    else:
        labels, predictions, sample_weight = second.get_label(), first, second.get_weight()
        if sample_weight is not None and not len(sample_weight):
            sample_weight = None
    # XGBoost may flatten the labels of several targets, and gives a worker without rows
    # predictions of shape (0, 0).
    if np.ndim(labels) == 1 and np.ndim(predictions) == 2 and len(labels) == np.size(predictions):
        if not len(labels):
            predictions = np.ravel(predictions)
        elif len(labels) != len(predictions):
            labels = np.reshape(labels, np.shape(predictions))
    return check_rows(labels, predictions, sample_weight)
