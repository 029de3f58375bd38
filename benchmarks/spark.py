"""What works in `xgboost.spark`, tried in local mode. Needs Java, pyspark and pyarrow."""

import os
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from xgboost import XGBRegressor
from xgboost.spark import SparkXGBRegressor

from benchmarks.speed_problems import problem
from boosthuber import AutoRobust


def attempt(name: str, action) -> None:
    try:
        print(f"{name}: {action()}")
    except Exception as error:
        print(f"{name}: fails with {type(error).__name__}: {str(error).splitlines()[0]}")


def main() -> None:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    spark = (
        SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    )
    (X, y), (X_test, y_test) = problem("Friedman", 20_000), problem("Friedman", 5000, 1, False)
    frame = pd.DataFrame(X).add_prefix("x")
    rows = spark.createDataFrame(frame.assign(label=y + 1e4))
    rows = VectorAssembler(inputCols=list(frame), outputCol="features").transform(rows)

    def error(booster) -> str:
        return f"MAE {np.abs(booster.inplace_predict(X_test) - 1e4 - y_test).mean():.3f}"

    print("one machine:", error(XGBRegressor(objective=AutoRobust()).fit(X, y + 1e4).get_booster()))
    attempt("objective=", lambda: SparkXGBRegressor(objective=AutoRobust()).fit(rows))
    model = SparkXGBRegressor(obj=AutoRobust(), num_workers=2).fit(rows)
    attempt("obj=, two workers", lambda: error(model.get_booster()))
    attempt("transform", lambda: model.transform(rows).agg({"prediction": "avg"}).first()[0])
    with TemporaryDirectory() as folder:
        attempt("save", lambda: model.save(f"{folder}/model"))
        attempt(
            "get_booster().save_model", lambda: model.get_booster().save_model(f"{folder}/m.json")
        )
    spark.stop()


if __name__ == "__main__":
    main()
