"""Tables in which no label is wrong, in the shapes that real labels have."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    special: np.ndarray | None = None
    """The rows that are easiest to mistake for errors."""


def signal(X):
    """Friedman's first function, with a mean of about 0 and a standard deviation of about 1."""
    f = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return (f + 10 * X[:, 3] + 5 * X[:, 4] - 14.4) / 4.9


def draw(rng, rows=5000):
    """Return features, their signal, and standard normal noise."""
    X = rng.uniform(size=(rows, 8))
    return X, signal(X), rng.normal(size=rows)


def ratings(rng):
    X, s, noise = draw(rng)
    return Shape(X, np.round(3.2 + s + 0.5 * noise).clip(1, 5))


def half_stars(rng):
    X, s, noise = draw(rng)
    stars = np.round(3.8 + 0.3 * s + 0.5 * noise) - 0.5 * (rng.random(len(s)) < 0.2)
    disliked = rng.random(len(s)) < 0.04
    return Shape(X, np.where(disliked, rng.integers(1, 5, len(s)) / 2, stars).clip(0.5, 5))


def counts(rng, rate=2.0, pack=1):
    X, _, X[:, 0] = draw(rng, 10_000)
    return Shape(X, pack * rng.poisson(rate * np.exp(0.5 * X[:, 0])).astype(float))


def real_zeros(rng):
    X, s, noise = draw(rng)
    return Shape(X, np.exp(4 + 0.4 * s + 0.3 * noise) * (rng.random(len(s)) > 0.2))


def claims(rng):
    X, s, noise = draw(rng)
    happened = rng.random(len(s)) < 0.1 * np.exp(0.3 * s)
    return Shape(X, np.exp(7 + 0.3 * s + 1.2 * noise) * happened)


def segment(rng):
    X, s, noise = draw(rng, 20_000)
    inside = (X[:, 5:] > 0.7).all(axis=1)
    return Shape(X, s + 0.2 * noise + 8 * inside, inside)


def stores(rng):
    X, s, noise = draw(rng, 20_000)
    levels = np.exp(np.random.default_rng(0).normal(size=200))
    X[:, 7] = store = rng.integers(200, size=len(s))
    dearest = levels[store] >= np.sort(levels)[-3]
    return Shape(X, levels[store] * np.exp(0.1 * s + 0.1 * noise), dearest)


def rare_brands(rng):
    codes = np.random.default_rng(0).permutation(13)
    brand = np.r_[np.resize(codes[:8], 800), np.resize(codes[8:], 45)]
    age, rare = rng.integers(12, size=845), np.arange(845) >= 800
    y = 8000 * np.where(rare, 6, 1) * 0.9**age * np.exp(0.3 * rng.normal(size=845))
    return Shape(np.column_stack([brand, age, rng.uniform(size=845)]), y, rare)


def promotion(rng):
    X, _, X[:, 0] = draw(rng, 16_000)
    X[:, 1] = promoted = rng.random(len(X)) < 0.01
    rate = 12 * np.exp(0.9 * X[:, 0]) * np.where(promoted, 6, 1)
    return Shape(X, rng.poisson(rate).astype(float), promoted)


def noise_by_feature(rng):
    X, s, noise = draw(rng)
    return Shape(X, 10 + s + noise * np.where(X[:, 5] > 0.7, 3, 0.1), X[:, 5] > 0.7)


def capped_prices(rng):
    X, s, noise = draw(rng)
    return Shape(X, np.exp(4 + 0.4 * s + 0.3 * noise).clip(max=75))


def capped_scores(rng):
    X, s, noise = draw(rng)
    return Shape(X, (10 + s + 0.5 * noise).clip(max=10.3))


SHAPES = {
    **{make.__name__: make for make in (ratings, counts, real_zeros, claims, segment, stores)},
    **{make.__name__: make for make in (rare_brands, promotion, noise_by_feature)},
    **{make.__name__: make for make in (capped_prices, capped_scores, half_stars)},
    "rare_counts": lambda rng: counts(rng, 0.3),
    "low_counts": lambda rng: counts(rng, 0.7),
    "packs": lambda rng: counts(rng, pack=12),
}


def shape(name, seed=0):
    return SHAPES[name](np.random.default_rng(seed))
