"""The warnings about columns that leak the label."""

import numpy as np
import pandas as pd
import pytest

import boosthuber
from boosthuber._reports.cautions import leaks
from boosthuber._tables.frames import from_arrays

ROWS = 3000
RNG, PLACES = np.random.default_rng(0), np.arange(ROWS)
X = pd.DataFrame({"x": RNG.normal(size=ROWS)})
Y = np.exp(X["x"].to_numpy() + RNG.normal(0, 0.3, ROWS))


def codes(count):
    return [f"c{code}" for code in RNG.integers(count, size=ROWS)]


@pytest.mark.parametrize(
    ("name", "values", "option"),
    [
        ("sold", pd.Timestamp("2020") + pd.to_timedelta(RNG.integers(99, size=ROWS), "D"), "time"),
        ("orderDate", RNG.uniform(2000, 2010, ROWS), "time"),
        ("year", 2000 + PLACES // 300, "time"),
        ("PatientID", RNG.integers(60, size=ROWS), "group"),
        ("owner", codes(800), "group"),
        ("n", PLACES + 1, "drop"),
        ("shuffled", RNG.permutation(ROWS), "drop"),
        ("with_tax", (1.2 * Y).round(2), "drop"),
        ("log", -np.log(Y), "drop"),
        ("corrected", np.where(PLACES % 20, Y, Y / 100), "drop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_line_names_the_option_which_ends_it(name, values, option):
    table = X.assign(**{name: values})
    (line,) = leaks(from_arrays(table, Y))
    assert f"--{option} {name}" in line
    assert leaks(from_arrays(table, Y, **{option: [name] if option == "drop" else name})) == []


def test_ordinary_columns_get_no_warning():
    table = X.assign(
        city=codes(46),
        store_id=RNG.integers(10, size=ROWS),
        year=RNG.integers(1990, 2020, ROWS),
        area=RNG.integers(30, 400, ROWS),
        paid=RNG.integers(100, size=ROWS),
        name=[f"n{k}" for k in PLACES],
        sorted=np.sort(RNG.normal(size=ROWS)),
        estimate=Y * RNG.lognormal(0, 0.1, ROWS),
        sparse=np.where(PLACES % 50, np.nan, 1.0),
    )
    assert leaks(from_arrays(table, Y)) == []
    assert leaks(from_arrays(table, Y * (RNG.random(ROWS) < 0.1))) == []


def test_python_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match="'n' looks like a row number") as caught:
        found = boosthuber.audit(X.assign(n=PLACES)[:200], Y[:200])
    assert caught[0].filename == __file__
    assert found.warnings[0] in repr(found)


@pytest.mark.parametrize("kind", ["a part is missing", "per unit"])
def test_a_feature_that_is_computed_from_the_label(kind):
    rest = RNG.uniform(5, 50, ROWS)
    y = Y * np.where(PLACES < 6, 1e4, 1)
    table = (
        X.assign(unit=y / rest, area=rest.round(1))
        if kind == "per unit"
        else X.assign(unit=y + rest)
    )
    (line,) = leaks(from_arrays(table, y))
    assert line.startswith("'unit' seems to be computed from the target")
    assert leaks(from_arrays(table, y, ["unit"])) == []
