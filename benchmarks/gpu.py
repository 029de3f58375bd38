"""Our objectives in XGBoost with `device="cuda"`, beside the same fits on the CPU."""

import json
import time
import warnings

import numpy as np
import xgboost as xgb

import boosthuber
from benchmarks.speed_problems import problem
from boosthuber.objectives import OBJECTIVES


def error(model, scale: float, shift: float, device: str) -> str:
    (X, y), (X_test, y_test) = problem("Friedman", 50_000), problem("Friedman", 20_000, 1, False)
    model.fit(X, y * scale + shift)
    booster = model.booster_ if hasattr(model, "booster_") else model.get_booster()
    if isinstance(model, xgb.XGBRegressor):
        used = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
        if not used.startswith(device):
            raise RuntimeError(f"XGBoost trained on {used}, not on {device}")
    predictions = booster.predict(xgb.DMatrix(X_test)).astype(np.float64)
    return f"{np.abs((predictions - shift) / scale - y_test).mean():.3f}"


def main() -> None:
    warnings.filterwarnings("ignore", message=".*mismatched devices")
    print("Test MAE in the original units, CPU / GPU, for labels y, y / 1e6 and y + 1e5")
    for loss in ("estimator", *OBJECTIVES):
        figures = []
        for scale, shift in [(1, 0), (1e-6, 0), (1, 1e5)]:
            for device in ("cpu", "cuda"):
                model = xgb.XGBRegressor(device=device)
                if loss == "estimator":
                    model = boosthuber.RobustBoostRegressor(model)
                else:
                    model.set_params(objective=OBJECTIVES[loss]())
                figures.append(error(model, scale, shift, device))
        print(
            f"{loss:13}", *map(" / ".join, zip(figures[::2], figures[1::2], strict=True)), sep="   "
        )

    data = xgb.QuantileDMatrix(*problem("Friedman", 2_000_000))
    contenders = {
        "built-in L1": None,
        "Huber()": boosthuber.Huber(),
        "AutoRobust()": boosthuber.AutoRobust(),
    }
    for name, objective in contenders.items():
        params = {"device": "cuda"} | ({} if objective else {"objective": "reg:absoluteerror"})
        xgb.train(params, data, 5, obj=objective)
        began = time.perf_counter()
        xgb.train(params, data, 100, obj=objective)
        print(f"{name}: {10 * (time.perf_counter() - began):.1f} ms a round on 2 million rows")


if __name__ == "__main__":
    main()
