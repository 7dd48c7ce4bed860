"""Past a stated limit, a file is refused soon and in little memory."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from shadowprice import InputError
from tests.helpers import feature_names, said, study_of, toy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
_READ_UNDER_A_CAP = """if True:
    import resource, sys
    from shadowprice import InputError
    from shadowprice.data.io.reading import read_table
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)
    try:
        read_table(sys.argv[1])
    except InputError as error:
        print(error)
"""


def wide_csv(path):
    path.write_text((",".join(map(str, range(50_000))) + "\n") * 5)


def wide_parquet(path):
    pd.DataFrame(np.zeros((3, 2_001))).rename(columns=str).to_parquet(path)


def packed_csv(path):
    path.write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 5 * 10**6) * 110)


def packed_parquet(path):
    zeros = pa.table(dict.fromkeys("abcdefghij", pa.array(np.zeros(10**7, np.int8))))
    with pq.ParquetWriter(path, zeros.schema) as writer:
        writer.write_table(zeros, row_group_size=10**7)
    (folder := path.with_name("copies")).mkdir()
    for n in range(30):
        (folder / f"{n}.parquet").write_bytes(path.read_bytes())
    return folder


def packed_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", b" ")
        book.filelist[0].file_size = 2_100 * 10**6


def sparse_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write_column(1, 0, range(1_000))
        sheet.write(1_000_000, 16_000, "a stray note")


@pytest.mark.parametrize(
    ("write", "name", "message"),
    [
        (wide_csv, "wide.csv", "Keep at most 2,000"),
        (wide_parquet, "wide.parquet", "Keep at most 2,000"),
        (packed_csv, "packed.csv.gz", "over 2 GB"),
        (packed_parquet, "packed.parquet", "over 2 GB"),
        (packed_workbook, "packed.xlsx", "over 2 GB"),
        (sparse_workbook, "sparse.xlsx", "cells"),
    ],
)
def test_an_oversized_file_is_refused_under_a_memory_cap(tmp_path, write, name, message):
    folder = write(tmp_path / name)
    line = [sys.executable, "-c", _READ_UNDER_A_CAP, folder or tmp_path / name]
    ended = subprocess.run(line, capture_output=True, text=True)
    assert message in ended.stdout, ended.stderr


@pytest.mark.parametrize("n_offers", [33, 20_000])
def test_too_many_offers_are_refused(n_offers):
    table = toy(20_000).assign(offer=lambda x: (x.index % n_offers).astype(str))
    with pytest.raises(InputError, match=f"{n_offers:,} different values, and at most 32"):
        study_of(table, control="0")


@pytest.mark.parametrize(("n_shops", "n_known"), [(900, 900), (2_500, 64)])
def test_many_levels_are_kept_unless_they_may_be_customers(n_shops, n_known):
    study = study_of(toy(20_000).assign(shop=lambda x: "shop " + (x.index % n_shops).astype(str)))
    shop = study.encoder.features[feature_names(study).index("shop")]
    assert (shop.width <= 65, len({*shop.levels, *shop.ranked})) == (True, n_known)
    assert ("scored as unknown" in said(study.notices)) == (n_known < n_shops)


@pytest.mark.parametrize(
    ("column", "spelt"),
    [
        ("customer_id", "C{}".format),
        ("member", lambda x: 7_310_000 + x),
        ("to", "{}@a.example".format),
    ],
)
def test_a_column_of_regular_customers_is_no_feature(column, spelt):
    table = toy(4_000).assign(id=range(4_000), **{column: lambda x: (x.index % 200).map(spelt)})
    names = feature_names(study_of(table.assign(phone=table.index % 90), id="id"))
    assert column not in names and "phone" in names
