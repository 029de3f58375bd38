"""`encode` and `categories_` give `booster_` and SHAP what `predict` gives the trees."""

import json

import numpy as np
import pandas as pd
import pytest
from cars import cars, fitted, new_cars
from numpy.testing import assert_allclose
from problems import predictor, robust, standard
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")


def in_container(frame, kind):
    if kind in ("polars", "arrow"):
        table = pytest.importorskip("pyarrow").table(frame.astype({"doors": float}))
        table = pytest.importorskip("polars").from_arrow(table)
        return pytest.importorskip("pyarrow").table(table) if kind == "arrow" else table
    return {"pandas": frame, "array": frame.to_numpy(), "rows": frame.to_numpy().tolist()}[kind]


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "array", "rows"])
def test_the_booster_takes_any_table(booster, kind):
    model, frame = fitted(booster, "typical", "log"), new_cars()[0]
    encoded = model.encode(X := in_container(frame, kind))
    assert_allclose(predictor(model.booster_)(encoded), model.predict(frame), rtol=1e-5)
    assert_allclose(model.predict(X), model.predict(frame))
    assert encoded["make"][:4].isna().tolist() == [True, False, False, True]


def test_a_few_rows_are_read_as_many_are():
    model, X = fitted("lightgbm", "typical", "log"), new_cars()[0]
    for table in (X, X.convert_dtypes(), X.astype({"make": "category"})):
        pd.testing.assert_frame_equal(model.encode(table[:20]), model.encode(X)[:20])


def test_numbers_come_back_in_the_form_of_the_fit(booster):
    X, y = standard(rows=400)
    frame = pd.DataFrame(X, columns=list("abcd"))
    for fit, new in ((frame, X), (pd.DataFrame(X), X), (X, frame), (X, sparse.csr_array(X))):
        model = robust(booster, max_iter=5).fit(fit, y)
        by_booster = predictor(model.booster_)(model.encode(new))
        assert_allclose(by_booster, model.predict(X), atol=1e-5)


def test_an_array_holds_numeric_categories_and_not_their_codes(booster):
    frame = pd.DataFrame({"doors": pd.Categorical([2, 4, 5] * 200)})
    model = robust(booster, max_iter=30).fit(frame, [10, 20, 30] * 200)
    assert_allclose(model.predict(np.array([[2], [4], [5]])), model.predict(frame[:3]))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_shap_values_add_up(booster):
    shap = pytest.importorskip("shap")
    model, X = fitted(booster, "typical", "log"), new_cars(50)[0]
    found = shap.TreeExplainer(model.booster_)(model.encode(X))
    assert_allclose(
        np.exp(found.values.sum(axis=1) + found.base_values), model.predict(X), rtol=1e-4
    )
    assert found.feature_names[np.abs(found.values).mean(axis=0).argmax()] == "make"


def test_a_service_can_encode_from_plain_data(booster):
    model, X = fitted(booster, "typical", "log"), cars(200, seed=2)[0]
    categories, origins = json.loads(json.dumps([model.categories_, model.date_origins_]))
    table = X.rename(columns={"km [odometer]": "km _odometer_"})
    for name, listed in categories.items():
        codes = {str(category).casefold(): code for code, category in enumerate(listed)}
        own = [codes.get(str(cell).casefold(), -1) for cell in X[name]]
        table[name] = pd.Categorical.from_codes(own, listed, ordered=name == "size")
    for name, origin in origins.items():
        table[name] = (X[name] - pd.Timestamp(0)).dt.total_seconds() - origin
    assert_allclose(predictor(model.booster_)(table), model.predict(X), rtol=1e-5)
