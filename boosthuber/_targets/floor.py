"""Keeping a plain sum of trees from going below zero. No booster can clip its own predictions."""

import numpy as np

from boosthuber._estimation.trainer import Trees
from boosthuber._utilities.arrays import Array

_LOW_SHARE = 0.01  # new rows may lie as far below the lowest prediction as that lies below these


def shrinkage(predictions: Array) -> tuple[float, float]:
    """Return the mean, and the factor on the distances from it that leaves none negative."""
    mean, lowest = max(float(predictions.mean()), 0.0), float(predictions.min())
    lowest -= float(np.quantile(predictions, _LOW_SHARE)) - lowest
    return mean, mean / (mean - lowest) if lowest < 0 else 1.0


def floored(trees: Trees, predictions: Array) -> tuple[Trees, float]:
    """Also return by how much those predictions move, on average."""
    mean, factor = shrinkage(predictions)
    link = trees.link
    centre, unit = mean + factor * (link.centre - mean), factor * link.unit
    moved = (1 - factor) * float(np.abs(predictions - mean).mean())
    return trees._replace(link=link._replace(centre=centre, unit=unit, least=0.0)), moved
