"""How well `target="mean"` adds up, overall and in each fifth of the predictions."""

from itertools import product

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor

from benchmarks.publishing import markdown, publish
from boosthuber import RobustBoostRegressor

SEEDS = 10
NOISES = {
    "log-normal, σ = 1": lambda rng, n: rng.lognormal(-0.5, 1, n),
    "gamma, shape 2": lambda rng, n: rng.gamma(2, 0.5, n),
    "gamma, shape 0.5": lambda rng, n: rng.gamma(0.5, 2, n),
}


def ratios(noise: str, slips: float, rows: int, seed: int) -> list[float]:
    """Return predicted over true totals: typical, mean, then the mean's five fifths."""
    rng = np.random.default_rng(seed)
    X, new = rng.uniform(-1, 1, (rows, 4)), rng.uniform(-1, 1, (20_000, 4))
    y, means = np.exp(1 + 2 * X[:, 0]) * NOISES[noise](rng, rows), np.exp(1 + 2 * new[:, 0])
    y[: int(slips * rows)] *= 1000
    trees = LGBMRegressor(n_estimators=1000, n_jobs=1)
    typical, mean = (
        RobustBoostRegressor(trees, target=target).fit(X, y).predict(new)
        for target in ("typical", "mean")
    )
    fifths = (mean[part].sum() / means[part].sum() for part in np.array_split(mean.argsort(), 5))
    return [typical.sum() / means.sum(), mean.sum() / means.sum(), *fifths]


def main() -> None:
    table = []
    for noise, (slips, rows) in product(NOISES, [(0, 20_000), (0.02, 20_000), (0.02, 80_000)]):
        runs = np.array(Parallel(-1)(delayed(ratios)(noise, slips, rows, s) for s in range(SEEDS)))
        worst = np.abs(runs[:, 2:] - 1).max(axis=1)
        totals = f"{runs[:, 0].mean():.2f}", f"{runs[:, 1].min():.2f} to {runs[:, 1].max():.2f}"
        fifths = f"{np.median(worst):.1%}", f"{(worst <= 0.05).sum()} of {SEEDS}"
        table.append([noise, f"{slips:.0%}", f"{rows:,}", *totals, *fifths])
    header = ["Noise", "Labels ×1000", "Rows", 'Total, "typical"', 'Total, "mean"']
    publish("totals", markdown([*header, "Worst fifth, median", "All fifths within 5%"], table))


if __name__ == "__main__":
    main()
