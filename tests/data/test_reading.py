import csv
import gzip
import io
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadowprice import InputError
from shadowprice.data.io.reading import TABLE_SUFFIXES, read_table
from shadowprice.data.io.writing import write_table

CLEAN = "id,city,amount,member\n007,Köln,1234.5,true\n008,Bonn,-2,false\n009,Köln,,true\n"
SAVED_OTHERWISE = {
    "clean": CLEAN.encode(),
    "byte order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows text": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").replace("1234.5", "1.234,50 €").encode(),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2", "($2.00)").encode(),
    "title": f"Spring export, final\n\n{CLEAN}".encode(),
    "title with commas": f"Spring, exported March 3, 2024\n\n{CLEAN},\n".encode(),
    "padded title and empty rows": f"Spring export,,,\n,,,\n{CLEAN},,,\n\n".encode(),
    "spelling": " ID ,City,AMOUNT,Member\n007,Köln,1234.5,Yes\n008, bonn ,-2,N\n009,KÖLN,NA,y",
    "a line of spaces, and accents as a Mac types them": CLEAN.replace("\n008", "\n  \n008")
    .replace("ö", "o\u0308", 1)
    .encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
}


def read(tmp_path, content, name="people [1].csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path)


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_files_read_alike_however_they_were_saved(tmp_path, form):
    table = read(tmp_path, SAVED_OTHERWISE[form])
    assert len(table.columns) == 4
    assert table.raw("id").to_pylist() == ["007", "008", "009"]
    assert table.labels("city").keys == ["köln", "bonn"]
    np.testing.assert_array_equal(table.numbers("amount"), [1234.5, -2, np.nan])
    np.testing.assert_array_equal(table.numbers("member"), [1, 0, 1])
    assert [table.kind(name) for name in table.columns] == ["text", "text", "number", "number"]


def frame_of_clean():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"id": str})


def assert_reads_as_clean(source):
    table = read_table(source)
    assert table.raw("id").to_pylist() == ["007", "008", "009"]
    assert table.labels("city").keys == ["köln", "bonn"]
    np.testing.assert_array_equal(table.numbers("amount"), [1234.5, -2, np.nan])
    np.testing.assert_array_equal(table.numbers("member"), [1, 0, 1])


def test_a_workbook_is_read_below_its_title_and_a_sheet_is_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        frame_of_clean().to_excel(book, sheet_name="People", index=False, startrow=2, startcol=1)
        book.sheets["People"].write(0, 0, "Spring export")
        book.book.add_worksheet("Empty")
    assert_reads_as_clean(path)
    with pd.ExcelWriter(path) as book:
        for name, rows in (("Old", 2), ("New", 3)):
            frame_of_clean().head(rows).to_excel(book, sheet_name=name, index=False)
    assert_reads_as_clean(f"{path}:new")
    for source in (path, f"{path}:Other"):
        with pytest.raises(InputError, match="has the sheets 'Old', 'New'"):
            read_table(source)


def test_a_folder_of_parquet_is_read_in_the_order_of_its_parts(tmp_path):
    for number, rows in ((9, slice(0, 2)), (10, slice(2, 3))):
        frame_of_clean()[rows].to_parquet(tmp_path / f"part-{number}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert_reads_as_clean(tmp_path)


def test_a_duckdb_table_is_read_and_a_view_reaches_no_other_file(tmp_path):
    path = tmp_path / "crm.duckdb"
    (tmp_path / "other.csv").write_text(CLEAN)
    with duckdb.connect(path) as db:
        db.from_df(frame_of_clean()).create("people")
    assert_reads_as_clean(path)
    with duckdb.connect(path) as db:
        db.sql(f"CREATE VIEW outside AS FROM '{tmp_path / 'other.csv'}'")
    assert_reads_as_clean(f"{path}:people")
    with pytest.raises(InputError, match="has the tables 'outside', 'people'"):
        read_table(path)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(f"{path}:outside")


def test_windows_text_far_below_a_plain_start_is_read(tmp_path):
    text = "id,city\n" + "".join(f"{n},Bonn\n" for n in range(9_000)) + "9000,Köln\n"
    assert read(tmp_path, text.encode("cp1252")).labels("city").keys == ["bonn", "köln"]


def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shadowprice.data.database.MAX_UNPACKED_BYTES", 10**5)
    with pytest.raises(InputError, match="unpacks to over"):
        read(tmp_path, gzip.compress(CLEAN.encode() * 10_000), "big.csv.gz")


def test_a_workbook_is_written_with_text_as_text(tmp_path):
    texts = ["=1+1", "{=2+2}", "00123", "https://example.com"]
    frame = pd.DataFrame({"id": texts, "long": 2**60 + 1, "amount": [1.5, np.nan, 2, 3]})
    write_table(frame, tmp_path / "list.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "list.xlsx").read("xl/worksheets/sheet1.xml")
    table = read_table(tmp_path / "list.xlsx")
    assert table.raw("id").to_pylist() == texts
    assert table.raw("long")[0].as_py() == str(2**60 + 1)
    np.testing.assert_array_equal(table.numbers("amount"), frame["amount"])


def test_gzip_is_read(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "people.csv.gz").n_rows == 3


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-02", "2024-03-25T10:00:00Z"),
        ("02/01/2024", "25/03/2024"),
        ("1/2/24 9:30 PM", "3/25/24 0:00"),
        ("02.01.2024", "25.03.2024"),
        ("Jan 2, 2024", "25 March 2024"),
        ("2024/01/02", "2024/03/25"),
        ("45293", "20240325"),
    ],
)
def test_dates_read_alike_however_they_are_spelt(tmp_path, dates):
    table = read(tmp_path, "sent;n\n{};1\n;2\n{};3\n".format(*dates))
    assert table.kind("sent") == ("number" if dates[0].isdigit() else "date")
    np.testing.assert_array_equal(table.days("sent"), [19_724, np.nan, 19_807])


@pytest.mark.parametrize(
    ("content", "use", "message"),
    [
        ("a;b\n01/02/2024;1\n", lambda t: t.days("a"), "day first or month first"),
        ("a;b\n1,234;1\n", lambda t: t.numbers("a"), "thousands or decimals"),
        ("a;b\n1.234;1\n", lambda t: t.numbers("a"), "thousands or decimals"),
        (
            "a,b\n1,1\nabc,2\n",
            lambda t: t.numbers("a"),
            r"'a' is not a number in 1 row, data row 2 \('abc'\)",
        ),
        ("a,b\ninf,1\n", lambda t: t.numbers("a"), "infinite"),
        ("a,b\n1,2\n", lambda t: t.numbers("c"), "no column 'c'.*'a', 'b'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", None, "Line: 4"),
        ("a,A\n1,2\n", None, "two columns"),
        ("a,b\n", None, "no rows"),
        ("", None, "empty"),
        (bytes(range(256)) * 9, None, "is not text"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, use, message):
    with pytest.raises(InputError, match=message) as refusal:
        use(read(tmp_path, content))
    assert "people [1].csv" in str(refusal.value)


def test_a_broken_or_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cut\.parquet cannot be read"):
        read(tmp_path, b"PAR1 and no more", "cut.parquet")
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")


def test_formulas_stay_text_in_csv_and_untouched_in_parquet(tmp_path):
    frame = pd.DataFrame({"=id": ["=1+1", "+44 1", "@a", "-7", "00123"], "gain": [-1.0] * 5})
    write_table(frame, tmp_path / "list.csv")
    write_table(frame, tmp_path / "list.parquet")
    saved = pd.read_csv(tmp_path / "list.csv")
    assert saved.to_dict("list") == {
        "'=id": ["'=1+1", "'+44 1", "'@a", "-7", "00123"],
        "gain": [-1] * 5,
    }
    assert pd.read_parquet(tmp_path / "list.parquet").equals(frame)


def test_one_columns_decimal_commas_never_multiply_another(tmp_path):
    frame = pd.DataFrame({"sales": [1.125, 20.375, 0], "share": ["12,5%", "3,5%", "1,0%"]})
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    table = read_table(tmp_path / "book.xlsx")
    assert table.numbers("sales").tolist() == frame["sales"].tolist()
    assert table.numbers("share").tolist() == [0.125, 0.035, 0.01]
    with pytest.raises(InputError, match="thousands or decimals"):
        read(tmp_path, 'id,tags,sales\n1,"1,2",1.250\n2,"3,4",2.375\n').numbers("sales")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("drawn")


AMOUNTS = st.lists(st.integers(-(10**9), 10**9), min_size=3, max_size=12)
WORDS = st.text('ab Köé,;|\t"\n=0', max_size=8).map("x{}y".format)


@given(
    AMOUNTS, st.data(), st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_any_table_reads_back_however_it_was_saved(folder, cents, data, separator, encoding):
    words = data.draw(st.lists(WORDS, min_size=len(cents), max_size=len(cents)))
    ids = [f"{row:05d}" for row in range(len(cents))]
    amounts = [f"{x / 100:,.2f}" for x in cents]
    if data.draw(st.booleans()):
        amounts = [x.translate({44: ".", 46: ","}) for x in amounts]
    rows = [["id", "word", "amount"], *zip(ids, words, amounts, strict=True)]
    rows.insert(data.draw(st.integers(1, len(rows))), data.draw(st.sampled_from([[], [""] * 3])))
    title = data.draw(st.sampled_from([[], [["Spring export"]], [["Spring export"], []]]))
    text = io.StringIO()
    ending = data.draw(st.sampled_from(["\n", "\r\n"]))
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(title + rows)
    table = read(folder, text.getvalue().encode(encoding))
    assert [table.raw(name).to_pylist() for name in ("id", "word")] == [ids, words]
    assert table.numbers("amount").tolist() == [x / 100 for x in cents]


@settings(max_examples=20)
@given(st.lists(WORDS, min_size=1, max_size=6), st.sampled_from([".csv", ".parquet", ".xlsx"]))
def test_what_is_written_reads_back(folder, words, suffix):
    frame = pd.DataFrame({"id": words, "amount": np.arange(len(words)) / 8})
    write_table(frame, folder / f"list{suffix}")
    table = read_table(folder / f"list{suffix}")
    assert table.raw("id").to_pylist() == words
    assert table.numbers("amount").tolist() == frame["amount"].tolist()


@given(
    st.binary(max_size=60) | st.text('a1.,;"\n\r ').map(str.encode), st.sampled_from(TABLE_SUFFIXES)
)
def test_any_bytes_are_read_or_refused_plainly(folder, content, suffix):
    try:
        table = read(folder, content, f"any{suffix}")
    except InputError as error:
        assert f"any{suffix}" in str(error)
    else:
        assert {table.kind(column) for column in table.columns} <= {"number", "date", "text"}
