"""Files as people save them give the clean file's table, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boosthuber._files.cells import Spelling
from boosthuber._tables.datasets import InputError

files = pytest.importorskip("boosthuber._files.reading", exc_type=ImportError)

ROWS = 150
rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=ROWS),
        "shop": rng.choice(["Köln", "Bonn; Süd", "Ulm"], ROWS),
        "area": np.where(np.arange(ROWS) == 9, np.nan, rng.uniform(20, 200, ROWS).round(1)),
        "price": rng.uniform(500, 5000, ROWS).round(2),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(content, name="t[1].csv", target="price", max_rows=None, **spelling):
        path = tmp_path / name
        if callable(content):
            content(path)
        elif content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return files.read_file(path, target, [], Spelling(**spelling), max_rows, 0)

    return read


def assert_clean(data):
    assert data.X.shape == (ROWS, 3)
    assert_array_equal(data.y, FRAME["price"])
    assert_allclose(data.X[:, 0], 1704067200 + 86400 * np.arange(ROWS), rtol=0)
    assert_array_equal(data.X[:, 1], pd.Categorical(FRAME["shop"]).codes)
    assert_array_equal(data.X[:, 2], FRAME["area"])


def as_csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


VARIANTS = {
    "clean": CLEAN,
    "semicolons": as_csv(sep=";"),
    "tabs": as_csv(sep="\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "title": "Sales in 2024\n\n" + CLEAN,
    "title padded with separators": "Sales in 2024,,,\n,,,\n" + CLEAN,
    "empty rows": "\n" + HEADER + "\n".join(LINES) + ",,,\n\n",
    "all at once": "\ufeffSales\r\n\r\n" + as_csv(sep=";", lineterminator="\r\n") + "\r\n;;;\r\n",
    "line of spaces": HEADER + "  \n" + "".join(LINES),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "upper case": CLEAN.upper(),
    "NA": as_csv(na_rep="NA"),
    "day first": as_csv(date_format="%d.%m.%Y"),
    "month first": as_csv(date_format="%m/%d/%Y"),
    "month names": as_csv(date_format="%b %d, %Y"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_table(read, variant):
    assert_clean(read(VARIANTS[variant]))


@pytest.mark.parametrize("start", [0, 2])
def test_xlsx(read, start):
    pytest.importorskip("openpyxl")

    def write(path):
        with pd.ExcelWriter(path) as writer:
            FRAME[["shop"]].to_excel(writer, sheet_name="cover")
            FRAME.to_excel(writer, sheet_name="s", index=False, startrow=start)
            if start:
                writer.sheets["s"]["A1"] = "Sales in 2024"

    assert_clean(read(write, "t.xlsx"))


def test_parquet(read):
    import duckdb

    assert_clean(read(lambda path: duckdb.from_df(FRAME).to_parquet(str(path)), "t.parquet"))


def grouped(thousands, decimal):
    text = FRAME.assign(
        price=[f"{x:,.2f}".translate({44: thousands, 46: decimal}) for x in FRAME["price"]]
    )
    return as_csv(text, sep=";", decimal=decimal)


@pytest.mark.parametrize(
    ("content", "message", "spelling"),
    [
        (
            as_csv(sep=";", decimal=","),
            r"'price'.*'3\d+,\d+'.*--decimal ,|'price'.*--decimal ,",
            {"decimal": ","},
        ),
        (grouped(",", "."), r"'price'.*--thousands ','", {"thousands": ","}),
        (grouped(".", ","), r"'price'.*--decimal", {"thousands": ".", "decimal": ","}),
        (grouped("\u202f", "."), r"'price'.*--thousands", {"thousands": " "}),
        (CLEAN.encode("latin-1"), r"another encoding; pass --encoding", {"encoding": "latin-1"}),
        (CLEAN.encode("utf-16"), r"another encoding; pass --encoding", {"encoding": "utf-16"}),
        (as_csv(na_rep="ask"), r"'area'.*'ask'.*--missing 'ask'", {"missing": ["ask"]}),
    ],
    ids=["comma", "thousands", "both", "space", "latin-1", "utf-16", "word"],
)
def test_message_names_the_option_that_helps(read, content, message, spelling):
    with pytest.raises(InputError, match=message):
        read(content)
    assert_clean(read(content, **spelling))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2"], r"'area'.*'1,5'.*--decimal ,"),
        (["$5", "$7.50"], r"'area'.*'\$5'.*--text"),
        (["12 m²", "7 m²"], r"'area'.*'12 m²'.*--text"),
        (["950", "1.250"], r"'area'.*'1.250'.*--thousands \."),
        (["01/02/2024", "03/04/2024"], r"'area'.*day or month first.*--date-format"),
    ],
)
def test_numbers_and_dates_are_not_guessed(read, values, message):
    content = as_csv(FRAME.assign(day=1, area=values * 75))
    with pytest.raises(InputError, match=message):
        read(content)
    assert len(set(read(content, text=["AREA"]).X[:, 2])) == 2


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "does not exist"),
        ("", {}, "is empty"),
        (HEADER, {}, "too few rows: 0"),
        (HEADER + "".join(LINES[:20]), {}, "too few rows: 20"),
        (CLEAN, {"target": "cost"}, "no column is named 'cost'.*'day', 'shop', 'area', 'price'"),
        (CLEAN, {"target": None}, "--target.*'price'"),
        (CLEAN, {"target": "shop"}, "target 'shop' holds text"),
        (CLEAN + "2024-01-01,Ulm,1,ask\n", {}, "cannot read 'ask' in row 151"),
        (CLEAN + "Total,,1,9\n", {}, "'day' holds dates, but cannot read 'Total'"),
        (as_csv(FRAME[["price"]]), {}, "no feature columns"),
        (as_csv(FRAME.assign(price=1)), {}, "every label is 1"),
        (CLEAN, {"name": "t.parquet"}, "cannot read"),
        (CLEAN, {"name": "t.xlsx"}, "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_unusable_files(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_sample_keeps_each_rows_place_and_ignores_empty_rows(read):
    data = read(CLEAN, max_rows=100)
    assert (len(data.y), data.labelled) == (100, ROWS)
    assert_array_equal(data.y, FRAME["price"][data.places])
    assert_array_equal(data.X[:, 2], FRAME["area"][data.places])
    assert_array_equal(read(HEADER + ",,,\n".join(LINES), max_rows=100).X, data.X)
