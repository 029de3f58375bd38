"""Why a wrong label is wrong, and its exact repair where the fault is a known one."""

from typing import NamedTuple

import numpy as np

from boosthuber._estimation.judge import LARGEST_LABEL, Assessment
from boosthuber._noise.model import NoiseModel
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array

POWERS = (1, 2, 3, 4, 5, 6, -1, -2, -3, -4, -5, -6)  # of ten, by which a label may have slipped
# A reason's code is its place here.
REASONS = (
    "",
    "placeholder",
    "far above the expected range",
    "far below the expected range",
    "sign flipped",
    *(f"{10 ** abs(k):,} times too {'large' if k > 0 else 'small'}" for k in POWERS),
)
PLACEHOLDER, ABOVE, BELOW, SIGN, FIRST_SLIP = range(1, 6)

_FACTORS = np.array([-1.0, *(10.0**k for k in POWERS)])  # in the order of their reasons
_DIGITS = 10  # significant ones that a typed label can have; more are the noise of arithmetic
_MEASURED_DIGITS = 7  # labels with this many were computed, and their last digit says nothing
_REPAIR_WITHIN = 6  # widths of the noise, beyond which a repaired label is still no good
_OTHER_FAULTS_SPAN = 10  # natural logs, over which the size of an unexplained error is spread
_FIRST_SHARES = 0.5 ** np.abs([0, 2, *POWERS])  # unexplained, sign, slips: small ones are commoner
_EM_STEPS = 10
_DIGIT_SAMPLE = 5000


class Diagnosis(NamedTuple):
    codes: Array
    repairs: Array
    """NaN where the fault is not known."""


def _digits(values: Array) -> tuple[Array, Array]:
    """Return the significant digits as a whole number, and the power of ten of the last one."""
    sizes = np.abs(values).clip(1e-280)
    places = np.floor(np.log10(sizes)) - (_DIGITS - 1)
    digits = np.round(sizes / 10.0**places).astype(np.int64)
    for _ in range(_DIGITS):
        ends_in_zero = digits % 10 == 0
        digits, places = np.where(ends_in_zero, digits // 10, digits), places + ends_in_zero
    return digits, places.astype(int)


def _log_masses(values: Array, good_labels: Array) -> Array:
    """Return the log of the factor from a density to the probability of exactly these digits.

    If prices are whole numbers, 1,234,000 may be 1,234 or 12,340, but 1,234,567 is no slip.
    """
    digits, places = _digits(good_labels[good_labels != 0][:_DIGIT_SAMPLE])
    if not len(digits) or np.median(digits) >= 10 ** (_MEASURED_DIGITS - 1):
        return np.log(np.abs(values).clip(1e-280))
    seen, counts = np.unique(places, return_counts=True)
    ours = _digits(values)[1]
    found = seen.searchsorted(ours).clip(max=len(seen) - 1)
    shares = np.where(seen[found] == ours, counts[found], 0.1) / len(places)
    return np.log(shares) + ours * np.log(10)


def diagnose(noise: NoiseModel, labels: Array, seen: Assessment, good_labels: Array) -> Diagnosis:
    """Find the likeliest fault of each wrong label. How common each fault is, is learned."""
    good, labels = noise.good, labels.clip(-LARGEST_LABEL, LARGEST_LABEL)
    centres, widths = (
        good.centres(seen.predictions),
        good.widths_at(seen.predictions, seen.widening),
    )
    digits, _ = _digits(labels)
    nines = np.isin(digits, 10 ** np.arange(2, _DIGITS) - 1) & (np.abs(labels) == digits)
    placeholder = among(labels, noise.shape.placeholders) | nines | (labels == 0)

    likelihoods = np.empty((1 + len(_FACTORS), len(labels)))
    distances = np.abs(labels - centres).clip(1e-280)
    likelihoods[0] = _log_masses(labels, good_labels) - np.log(2 * _OTHER_FAULTS_SPAN * distances)
    for row, factor in zip(likelihoods[1:], _FACTORS, strict=True):
        repaired = labels / factor
        z = good.standardised(repaired, centres, widths)
        density = good.log_density(z) - np.log(good.noise(repaired, z, widths))
        possible = (np.abs(z) < _REPAIR_WITHIN) & ~placeholder
        row[:] = np.where(possible, density + _log_masses(repaired, good_labels), -np.inf)
    likelihoods = np.exp(likelihoods - likelihoods.max(axis=0))

    shares = _FIRST_SHARES
    for _ in range(_EM_STEPS):
        chances = likelihoods[:, ~placeholder] * shares[:, None]
        shares = (chances / chances.sum(axis=0)).sum(axis=1) + _FIRST_SHARES
    fault = (likelihoods * shares[:, None]).argmax(axis=0)
    codes = np.where(fault > 0, SIGN - 1 + fault, np.where(labels > centres, ABOVE, BELOW))
    repairs = np.full(len(labels), np.nan)
    known = np.flatnonzero(fault)
    # Through text, so that 16.3 / 0.1 comes out as the 163 that was meant.
    repairs[known] = [float(f"{x:.14g}") for x in labels[known] / _FACTORS[fault[known] - 1]]
    return Diagnosis(np.where(placeholder, PLACEHOLDER, codes).astype(np.uint8), repairs)
