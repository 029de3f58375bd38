"""Files as people save them give the clean file's rows, or a message that names the cause."""

import gc
import gzip
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from saved import CLEAN, FRAME, HEADER, LINES, ROWS, as_csv, as_parquet, assert_clean, feature, read

from boosthuber._tables.datasets import RowCounts
from boosthuber._utilities.messages import InputError

BODY = "".join(LINES)


def grouped(thousands, decimal):
    text = FRAME.assign(
        price=[f"{x:,.2f}".translate({44: thousands, 46: decimal}) for x in FRAME["price"]]
    )
    return as_csv(text, sep=";", decimal=decimal)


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
    "both line endings": CLEAN.replace("\n", "\r\n", 40),
    "separators after the rows alone": HEADER + BODY.replace("\n", ",\n"),
    "spaces after separators": as_csv(quoting=1).replace('","', '", "'),
    "two spaces after separators": as_csv(quoting=1).replace('","', '",  "'),
    "details that name the target": "Report,price\nMade,today\n\n" + CLEAN,
    "a title with a quote": '5" tiles\n' + CLEAN,
    "units under the header": HEADER + ",,m²,EUR\n" + BODY,
    "a footnote": CLEAN + "Source: our books\n",
    "decimal commas": as_csv(sep=";", decimal=","),
    "grouping commas": grouped(",", "."),
    "grouping points": grouped(".", ","),
    "grouping spaces": grouped("\u202f", ","),
    "a word for missing": as_csv(na_rep="ask"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_table(tmp_path, variant):
    assert_clean(read(tmp_path, VARIANTS[variant]))


def test_gzip(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz"))


@pytest.mark.parametrize("start", [0, 2])
def test_xlsx(tmp_path, start):
    pytest.importorskip("openpyxl")

    def write(path):
        with pd.ExcelWriter(path) as writer:
            pd.DataFrame().to_excel(writer, sheet_name="empty")
            FRAME[["shop"]].to_excel(writer, sheet_name="cover")
            FRAME.to_excel(writer, sheet_name="s", index=False, startrow=start, startcol=start)
            if start:
                writer.sheets["s"]["A1"] = "Sales in 2024"

    data = read(tmp_path, write, "t.xlsx")
    assert_clean(data)
    assert "Read only the sheet 's', one of 3." in data.notes


@pytest.mark.parametrize("name", ["day", "v", "place", "cell", "c1", 'it\'s "x"); --'])
def test_any_column_name_will_do(tmp_path, name):
    frame = FRAME.rename(columns={"day": name})
    assert_clean(read(tmp_path, as_parquet(frame), "t.parquet"))
    assert_clean(read(tmp_path, as_csv(frame, date_format="%d/%m/%Y")))


def test_parquet_names_keep_their_case_and_the_index_is_left_out(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"Y": FRAME["area"], "s": [{"y": 1}] * ROWS, "y": FRAME["price"]})
    data = read(tmp_path, frame.sample(frac=1).to_parquet, "t.parquet", target="y")
    assert [found.name for found in data.features] == ["Y", "s"]
    assert_array_equal(np.sort(data.y), np.sort(FRAME["price"]))


def test_xlsx_with_a_hidden_sheet_merged_cells_and_a_late_table(tmp_path):
    pytest.importorskip("openpyxl")
    frame = FRAME.assign(shop=np.repeat(["b", "a", "c"], 50))

    def write(path):
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.assign(price=1 - frame["price"]).to_excel(writer, sheet_name="old", index=False)
            frame.to_excel(writer, sheet_name="new", index=False, startrow=119, startcol=2)
            writer.book.active, writer.sheets["old"].sheet_state = 1, "hidden"
            for top in (121, 171, 221):
                writer.sheets["new"].merge_cells(f"D{top}:D{top + 49}")

    data = read(tmp_path, write, "t.xlsx")
    assert_array_equal(data.y, frame["price"])
    assert_array_equal(feature(data, "shop")[1], np.repeat([1, 0, 2], 50))


@pytest.mark.parametrize(("bound", "end"), [(">2400", "largest"), ("< 0.5", "smallest")])
def test_bounds_among_the_labels_get_a_warning(tmp_path, bound, end):
    prices = [bound] * 9 + FRAME["price"][9:].tolist()
    (warning,) = read(tmp_path, as_csv(FRAME.assign(price=prices))).warnings
    assert warning.startswith(f"The {end} labels were lost")
    assert f"9 bounds such as {bound!r}" in warning
    assert read(tmp_path, CLEAN).warnings == []


def test_a_hash_starts_no_comment(tmp_path):
    first = np.where(np.arange(300) % 10 == 0, "#N/A", "7")
    data = read(tmp_path, as_csv(pd.DataFrame({"a": first, "price": range(300)})))
    assert data.counts == RowCounts(300)
    assert data.missing_words == {"a": 30}


def numbered(rows, notes):
    return "n,note,price\n" + "".join(f"{k},{notes.get(k, 'x')},{k % 97}\n" for k in range(rows))


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ({200: '"big', 800: 'small"'}, "line 202 opens a quote that swallows .* line 802"),
        ({200: '"big', 800: '"small'}, "line 202 opens a quote"),
        ({800: '"big'}, "line 802 opens a quote"),
        ({5: '"a\nb"', 800: "big,small"}, "line 803 has 4 cells where the header has 3"),
        ({5: "big,small"}, "line 7 has 4 cells"),
    ],
)
def test_broken_rows_are_named_by_line(tmp_path, notes, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, numbered(1000, notes))


def test_inch_marks_and_line_breaks_lose_no_rows(tmp_path):
    data = read(tmp_path, numbered(1000, {200: '5" tile', 500: '"a\nb, c\nd"', 800: '7" tile'}))
    assert data.counts == RowCounts(1000)
    assert data.text_of(np.array([800, 500]))["note"] == ['7" tile', "a\nb, c\nd"]
    assert data.notes == ["Read 1 row with line breaks inside quotes."]


def test_the_first_quote_may_come_late(tmp_path):
    data = read(tmp_path, numbered(30_010, {30_000: '"a, b"'}))
    assert data.counts == RowCounts(30_010)
    assert data.text_of(np.array([30_000]))["note"] == ["a, b"]


def test_short_rows_are_reported(tmp_path):
    content = as_csv(FRAME[["price", "day", "area"]]) + "700,2024-01-01\n"
    assert (
        "1 row with fewer cells than the header, from row 151" in read(tmp_path, content).notes[0]
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman", "gb18030"])
def test_any_codec(tmp_path, encoding):
    content = CLEAN.replace("Ulm", "Ulm – Ost").encode(encoding)
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read(tmp_path, content)
    data = read(tmp_path, content, spelling={"encoding": encoding})
    assert_clean(data)
    assert "Ulm – Ost" in data.text_of(np.arange(ROWS))["shop"]


@pytest.mark.parametrize(
    "row", ["Total,,1,9", ",Grand total:,,9", f",,,{FRAME['price'].sum():.2f}"]
)
def test_a_total_is_left_out_and_said_so(tmp_path, row):
    data = read(tmp_path, f"{CLEAN}{row}\n")
    assert_clean(data)
    assert data.notes == ["Skipped 1 row of totals, which leaves 150 of 151."]


def test_total_may_be_a_brand(tmp_path):
    assert read(tmp_path, as_csv(FRAME.assign(shop=["Esso", "Total"] * 75))).counts.used == ROWS


def test_every_row_is_accounted_for(tmp_path):
    odd = [",,,", "2024-01-01,Ulm,1,", "2024-01-01,Ulm,1,Ask For Price", "2024-01-01,Ulm,1,-99.0"]
    odd += ["2024-01-01,Ulm,1,n.v.", ",Ulm,1,5", "2024-01-01,Ulm,,5", "Total,,,7"]
    content = "Sales\n" + CLEAN + "\n".join(odd)
    roles = {"time": "day", "weight": "area", "missing_labels": ["-99", "N.V."]}
    data = read(tmp_path, content, **roles)
    assert data.counts == RowCounts(149, 1, 1, 2, 2, 1, 2)
    assert sum(data.counts) == ROWS + len(odd)
    assert "which leaves 149 of 158" in data.notes[0]
    assert "Skipped 1 line above the header." in data.notes


def test_each_row_keeps_its_place_and_empty_rows_are_ignored(tmp_path):
    data = read(tmp_path, CLEAN)
    assert data.counts == RowCounts(ROWS)
    assert_array_equal(data.y, FRAME["price"][data.places])
    assert_array_equal(data.X[:, 2], FRAME["area"][data.places].astype(np.float32))
    assert data.text_of(np.array([7, 3]))["price"] == [str(data.y[7]), str(data.y[3])]
    assert_array_equal(read(tmp_path, HEADER + ",,,\n".join(LINES)).X, data.X)


def test_roles(tmp_path):
    data = read(tmp_path, as_csv(FRAME.assign(n=range(ROWS))), time="DAY", group="Shop", weight="N")
    assert [found.name for found in data.features] == ["day", "area"]
    assert_array_equal(data.time, feature(data, "day")[1])
    assert data.time_text(data.time[1]) == "2024-01-02"
    assert_array_equal(pd.factorize(data.groups)[0], pd.factorize(FRAME["shop"])[0])
    assert_array_equal(data.weights, range(ROWS))


def test_the_scratch_folder_lasts_as_long_as_the_table(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    data = read(tmp_path, CLEAN)
    pickle.loads(pickle.dumps(data))
    gc.collect()
    assert data.text_of(np.array([], int)) == {name: [] for name in FRAME}
    del data
    gc.collect()
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "does not exist"),
        ("", {}, "is empty"),
        ("\n\n", {}, "no header"),
        (HEADER, {}, "too few rows: 0"),
        (HEADER + "".join(LINES[:20]), {}, "too few rows: 20"),
        (CLEAN, {"target": "cost"}, "no column is named 'cost'.*'day', 'shop', 'area', 'price'"),
        (CLEAN, {"target": None}, "--target.*'price'"),
        (CLEAN, {"target": "shop"}, "target 'shop' holds text"),
        (CLEAN, {"target": "day"}, "target 'day' holds dates"),
        (CLEAN, {"time": "shop"}, "time 'shop' holds text"),
        (CLEAN, {"weight": "price"}, "both the target and the weight"),
        (CLEAN + "2024-01-01,Ulm,-1,5\n", {"weight": "area"}, "weight in row 151 is -1"),
        (CLEAN, {"spelling": {"encoding": "hex"}}, "no text encoding named 'hex'"),
        (CLEAN, {"spelling": {"date_format": "%Q'"}}, "cannot use the date format"),
        (CLEAN, {"spelling": {"text": ["nope"]}}, "no column is named 'nope'"),
        (as_csv(FRAME[["price"]]), {}, "no feature columns"),
        (",".join(map(str, range(2001))) + ",price\n", {}, "more than the limit of 2000"),
        (as_csv(FRAME.assign(price=1)), {}, "every label is 1"),
        (CLEAN, {"name": "t.parquet"}, "cannot read"),
        (CLEAN, {"name": "t.xlsx"}, "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_unusable_files(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, **options)
