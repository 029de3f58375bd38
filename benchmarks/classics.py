"""The textbook experiments on robust losses, each drawn as a figure in docs/figures/."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from matplotlib import pyplot
from sklearn.datasets import make_friedman1
from xgboost import XGBRegressor

from benchmarks.publishing import DOCS, markdown, publish
from boosthuber import AutoRobust, Huber, fit_linear
from boosthuber._comparison.corruptions import corrupt

LEAST_SQUARES = Huber(delta=1e12)
WRAPPERS = {
    "LightGBM": partial(LGBMRegressor, verbose=-1, n_jobs=1, n_estimators=200),
    "XGBoost": partial(XGBRegressor, n_jobs=1, n_estimators=200, learning_rate=0.1, max_depth=4),
}
L1 = {"LightGBM": "l1", "XGBoost": "reg:absoluteerror"}
X, TRUTH = make_friedman1(4000, random_state=0)
Y = TRUTH + np.random.default_rng(0).normal(size=4000)
X_TEST, TEST_TRUTH = make_friedman1(4000, random_state=1)


def panels(count: int):
    return pyplot.subplots(1, count, figsize=(4.4 * count + 0.6, 3.6), layout="constrained")


def save(figure, name: str) -> None:
    (DOCS / "figures").mkdir(exist_ok=True)
    figure.savefig(DOCS / "figures" / f"{name}.png", dpi=90)
    pyplot.close(figure)


def spoiled(kind: str, share: float):
    return corrupt(X, Y, kind, share, np.random.default_rng(1))


def boosted_error(booster: str, objective, kind: str, share: float, **params) -> float:
    """Return the MAE against the noiseless function. "prescient" is L2 on the unspoiled rows."""
    _, y, bad = spoiled(kind, share)
    rows, objective = (~bad, None) if objective == "prescient" else (slice(None), objective)
    model = WRAPPERS[booster](objective=objective, **params).fit(X[rows], y[rows])
    return float(np.abs(model.predict(X_TEST) - TEST_TRUTH).mean())


def by_share(ax, booster: str, kind: str, shares: np.ndarray, top: float) -> dict[str, list[float]]:
    contenders = {
        "built-in L2": (None, "0.55", "--"),
        "built-in L1": (L1[booster], "#e69f00", "--"),
        "Huber()": (Huber(), "#009e73", "-"),
        "AutoRobust()": (AutoRobust(), "#0072b2", "-"),
        "bad rows removed": ("prescient", "black", ":"),
    }
    curves = {}
    for name, (objective, colour, style) in contenders.items():
        curves[name] = Parallel(-1)(
            delayed(boosted_error)(booster, objective, kind, s) for s in shares
        )
        ax.plot(100 * shares, curves[name], style, color=colour, label=name, linewidth=2)
    ax.set(title=booster, ylabel="MAE on new rows", ylim=(0, top))
    return curves


def headline() -> None:
    figure, axes = panels(2)
    for ax, booster in zip(axes, WRAPPERS, strict=True):
        by_share(ax, booster, "shift", np.linspace(0, 0.3, 7), top=3)
        ax.set_xlabel("% of training labels raised by 3 to 8 sd")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    save(figure, "headline")


def line() -> None:
    x = np.linspace(0, 10, 30)
    y = 1 + 0.5 * x + np.random.default_rng(0).normal(0, 0.5, 30)
    y[-3:] -= 6
    figure, ax = panels(1)
    ax.plot(x, y, "o", color="0.4", markersize=4)
    table = []
    for name, loss in {"least squares": LEAST_SQUARES, "Huber()": Huber()}.items():
        intercept, (slope,) = fit_linear(x, y, loss)
        ax.plot(x, intercept + slope * x, label=name)
        table.append([name, f"{intercept:.3f}", f"{slope:.3f}"])
    ax.set(xlabel="x", ylabel="y")
    ax.legend()
    save(figure, "line")
    publish("line", markdown(["", "Intercept", "Slope"], table))


def _flipped_fits(share: float, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    features, coefficients = rng.normal(size=(450, 300)), rng.normal(size=300)
    clean = features @ coefficients + rng.normal(size=450)
    y = np.where(rng.random(450) < share, -clean, clean)
    fits = [(y, LEAST_SQUARES), (y, Huber(delta=1)), (clean, LEAST_SQUARES)]
    errors = [fit_linear(features, labels, loss)[1] - coefficients for labels, loss in fits]
    return list(np.linalg.norm(errors, axis=1) / np.linalg.norm(coefficients))


def sign_flips() -> None:
    shares, names = np.linspace(0, 0.15, 50), ["least squares", "Huber, δ = 1", "prescient"]
    figure, (linear, *boosted) = panels(3)
    linear.plot(
        100 * shares, Parallel(-1)(delayed(_flipped_fits)(s, 0) for s in shares), label=names
    )
    linear.set(title="linear", ylabel="relative error of the coefficients", ylim=(0, None))
    linear.legend()
    for ax, booster in zip(boosted, WRAPPERS, strict=True):
        by_share(ax, booster, "sign", shares[::7], top=2)
    boosted[0].legend(loc="upper right")
    for ax in figure.axes:
        ax.set_xlabel("% of labels negated")
    save(figure, "sign-flips")
    table = []
    for share in (0.04, 0.06):
        draws = Parallel(-1)(delayed(_flipped_fits)(share, seed) for seed in range(10))
        table.append([share, *(f"{error:.3f}" for error in np.median(draws, axis=0))])
    publish("sign flips", markdown(["p", *names], table))


def _raw_huber(y, predictions):
    r = predictions - y
    return np.clip(r, -1, 1), (np.abs(r) <= 1).astype(float)


def zero_hessian() -> None:
    contenders = {"raw second derivative": _raw_huber}
    contenders |= {m: Huber(delta=1, hessian=m) for m in ("constant", "exact", "irls", "auto")}
    figure, axes = panels(2)
    counts, table = [1, 2, 3, 5, 10, 20, 35, 50, 75, 100], {name: [name] for name in contenders}
    for ax, booster in zip(axes, WRAPPERS, strict=True):
        for name, objective in contenders.items():
            errors = [
                boosted_error(booster, objective, "noise", 0.1, n_estimators=n) for n in counts
            ]
            ax.semilogy(counts, errors, "--" if name == "exact" else "-", label=name)
            table[name].append(f"{errors[-1]:.2f}")
        ax.set(title=booster, xlabel="rounds", ylabel="MAE on new rows")
    axes[0].legend(title="Hessian")
    save(figure, "zero-hessian")
    publish("zero hessian", markdown(["MAE after 100 rounds", *WRAPPERS], table.values()))


def _efficiency(delta: float) -> float:
    """Return the mean's variance over that of Huber's location estimate, on Gaussian samples."""
    samples = np.random.default_rng(0).normal(size=(30_000, 201))
    location, loss = np.median(samples, axis=1, keepdims=True), Huber(delta=delta, hessian="irls")
    for _ in range(10):
        weights = loss.gradient_hessian(samples.ravel(), location.repeat(201))[1].reshape(-1, 201)
        location = np.average(samples, axis=1, weights=weights, keepdims=True)
    return float(samples.mean(axis=1).var() / location.var())


def _delta_from_the_sd(y, predictions):
    return Huber(delta=1.345 * np.std(predictions - y)).gradient_hessian(y, predictions)


def choice_of_delta() -> None:
    figure, (location, by_delta, by_rule) = panels(3)
    deltas = [1e-4, 0.25, 0.5, 0.75, 1, 1.345, 1.75, 2, 2.5, 3]
    efficiencies = 100 * np.array(Parallel(-1)(map(delayed(_efficiency), deltas)))
    location.plot(deltas, efficiencies, "o-")
    location.set(title="location, clean Gaussian data", xlabel="δ / σ", ylabel="efficiency, %")

    def errors(pairs) -> list[float]:
        return Parallel(-1)(delayed(boosted_error)("LightGBM", o, "noise", s) for o, s in pairs)

    fixed = np.geomspace(0.1, 100, 10)
    for share in (0, 0.05, 0.2):
        by_delta.loglog(
            fixed, errors((Huber(delta=d), share) for d in fixed), label=f"{share:.0%} bad"
        )
    by_delta.set(title="LightGBM, fixed δ", xlabel="δ / σ", ylabel="MAE on new rows")
    by_delta.legend()

    shares = np.array([0, 0.02, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3])
    rules = {f"α = {a}": Huber(alpha=a) for a in (0.5, 0.7, 0.9)}
    rules |= {"the default δ": Huber(), "1.345 × sd": _delta_from_the_sd}
    for name, objective in rules.items():
        curve = errors((objective, share) for share in shares)
        by_rule.semilogy(100 * shares, curve, label=name)
    by_rule.set(title="LightGBM, adaptive δ", xlabel="% of labels with added noise")
    by_rule.legend()
    save(figure, "choice-of-delta")
    summary = f"{efficiencies[5]:.0f}% at δ = 1.345σ, and {efficiencies[0]:.0f}% for the median"
    publish("choice of delta", f"Measured efficiency: {summary}.")


def main() -> None:
    for experiment in (headline, line, sign_flips, zero_hessian, choice_of_delta):
        experiment()


if __name__ == "__main__":
    main()
