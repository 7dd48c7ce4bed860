import gzip

import numpy as np
import pandas as pd
import pytest

from shadowprice import InputError
from shadowprice.data.reading import read_table
from shadowprice.data.writing import write_table

CLEAN = "id,city,amount,member\n007,Köln,1234.5,true\n008,Bonn,-2,false\n009,Köln,,true\n"
SAVED_OTHERWISE = {
    "clean": CLEAN.encode(),
    "byte order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows text": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").replace("1234.5", "1.234,50 €").encode(),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2", "($2.00)").encode(),
    "title": f"Spring export, final\n\n{CLEAN}".encode(),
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
