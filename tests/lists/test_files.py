"""Files as they really come hold the same people as a clean one."""

import gzip
import os
import subprocess
import sys
import uuid

import duckdb
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from deltalake import DeltaTable, write_deltalake

import shadowprice
from shadowprice import InputError
from shadowprice.data.io.reading import read_table
from tests.lists.shop import ROLES, customers, offered, said, with_ids, with_outcomes

PEOPLE = with_ids(customers(400))[["customer_id", "x", "income", "region"]]


def listed(run, source, **options):
    return shadowprice.allocate(run, source, 100, **options).table["customer_id"].tolist()


def workbook(path, finish):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("CRM")
        for number, row in enumerate([PEOPLE.columns, *PEOPLE.to_numpy()]):
            sheet.write_row(number, 0, row)
        finish(sheet)
    return path


def test_rows_that_a_filter_hides_are_asked_about(run, tmp_path):
    def hide_every_other(sheet):
        for row in range(1, 401, 2):
            sheet.set_row(row, options={"hidden": True})

    path = workbook(tmp_path / "book.xlsx", hide_every_other)
    with pytest.raises(InputError, match=r"200 rows of 'CRM' are hidden.*book.xlsx:CRM:visible"):
        listed(run, path)
    assert listed(run, f"{path}:CRM:visible") == PEOPLE["customer_id"][1::2].tolist()
    assert listed(run, f"{path}:crm:all") == PEOPLE["customer_id"].tolist()


FOOTERS = {
    "total": [["Total", None, 123456.5], [], ["Confidential. Do not pass this on."]],
    "full total": [["TOTAL (400 customers)", 0.5, PEOPLE["income"].sum(), "all"]],
    "bare total": [[None, None, PEOPLE["income"].sum()]],
    "margins": [["All", 0.01, PEOPLE["income"].sum(), None]],
    "note": [[None] * 20 + ["check"]],
    "one word": [["Confidential"]],
    "source": [[], ["Exported by:", "Jane"], [None, None, "Incomes are in euros a month"]],
}


@pytest.mark.parametrize("footer", FOOTERS)
def test_a_total_and_small_print_are_not_people(run, tmp_path, footer):
    def append(sheet):
        for number, row in enumerate(FOOTERS[footer], 401):
            sheet.write_row(number, 0, row)

    lines = (",".join("" if x is None else str(x) for x in row) for row in FOOTERS[footer])
    (tmp_path / "a.csv").write_text(PEOPLE.to_csv(index=False) + "\n".join(lines))
    for path in (workbook(tmp_path / "book.xlsx", append), tmp_path / "a.csv"):
        plan = shadowprice.allocate(run, path, 100)
        assert plan.table["customer_id"].tolist() == PEOPLE["customer_id"].tolist()
        assert "small print, which is left out" in said(plan.notices)


def test_a_last_person_with_blanks_stays_and_a_subtotal_is_refused(run, tmp_path):
    (tmp_path / "a.csv").write_text(PEOPLE.to_csv(index=False) + "C99999,,,\n")
    assert listed(run, tmp_path / "a.csv")[-1] == "C99999"
    (tmp_path / "a.csv").write_text(PEOPLE.to_csv(index=False) + "Total Wine,0.4,1200,EU\n")
    assert listed(run, tmp_path / "a.csv")[-1] == "Total Wine"
    subtotal = pd.DataFrame({"region": ["EU Total"], "income": [1e5]})
    with pytest.raises(InputError, match="is a total in 1 row, data row 101"):
        listed(run, pd.concat([PEOPLE[:100], subtotal, PEOPLE[100:]]))


def test_an_error_in_a_cell_is_refused_as_in_csv(run, tmp_path):
    path = workbook(tmp_path / "a.xlsx", lambda x: x.write_formula(5, 2, "=#REF!", None, "#REF!"))
    with pytest.raises(InputError, match=r"'income' is not a number.*row 5 \('#REF!'\)"):
        listed(run, path)
    with pytest.raises(InputError, match="'out' holds an error"):
        listed(run, PEOPLE.assign(out=["yes", "#REF!"] * 200), rules="no offers where out = yes")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_far_off_cell_takes_little_memory(tmp_path):
    path = workbook(tmp_path / "a.xlsx", lambda sheet: sheet.write_string("AW1000001", " "))
    script = """if True:
        import resource, sys
        from shadowprice.data.io.reading import read_table
        resource.setrlimit(resource.RLIMIT_DATA, (1_200 * 10**6,) * 2)
        table = read_table(sys.argv[1])
        print(table.n_rows, len(table.columns))
    """
    ended = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert ended.stdout.split() == ["400", "4"], ended.stderr


def test_a_delta_table_gives_its_live_rows(run, tmp_path):
    write_deltalake(tmp_path / "crm", PEOPLE, partition_by=["region"])
    DeltaTable(tmp_path / "crm").delete("x > 0")
    assert sorted(listed(run, tmp_path / "crm")) == PEOPLE.query("x <= 0")["customer_id"].tolist()
    assert listed(run, tmp_path / "crm") == listed(run, tmp_path / "crm")
    for folder in (tmp_path, tmp_path / "crm" / "region=EU"):
        with pytest.raises(InputError, match="files of the Delta table crm"):
            listed(run, folder)


def test_only_folders_below_the_one_given_are_columns(tmp_path):
    folder = tmp_path / "region=EU" / "people"
    for day in ("007", "8 May"):
        (folder / f"day={day}").mkdir(parents=True)
        PEOPLE.to_parquet(folder / f"day={day}" / ("0.parquet" if day == "007" else "000001_0"))
    table = read_table(folder)
    assert table.raw("region").to_pylist() == 2 * PEOPLE["region"].tolist()
    assert table.raw("day").to_pylist() == ["007"] * 400 + ["8 May"] * 400


@pytest.mark.parametrize(
    ("row", "saved_as", "named"),
    [
        ("£5 off,£56.35,£0.00", "cp1252", None),
        ("Żółć,Łódź,ĄĘ", "cp1250", "cp1250"),
        ("Köln,a,b", "utf-8-sig", "utf-8-sig"),
        ("Köln,a,b", "utf-8-sig", "utf-8"),
    ],
)
def test_text_is_decoded(tmp_path, row, saved_as, named):
    text = "id,a,b,c\n" + "".join(f"{n},{row}\n" for n in range(300))
    (tmp_path / "a.csv").write_bytes(text.encode(saved_as))
    table = read_table(tmp_path / "a.csv", named)
    assert [table.raw(x)[0].as_py() for x in ("id", "a", "b", "c")] == ["0", *row.split(",")]


def test_gzipped_utf_8_among_uuids_stays_utf_8(tmp_path):
    rng = np.random.default_rng(0)
    rows = (f"{uuid.UUID(bytes=rng.bytes(16))},{offer},1\n" for offer in ["none", "5€"] * 100)
    text = "id,offer,x\n" + "".join(rows)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert sorted(read_table(tmp_path / "a.csv.gz").labels("offer").names) == ["5€", "none"]


def test_the_region_na_is_no_blank():
    def drawn(n, seed):
        region = np.random.default_rng(seed).choice(["Europe", "NA", None], n)
        return customers(n, seed).assign(region=region)

    table, people = drawn(2_000, 1), drawn(600, 2)
    run = shadowprice.train(with_outcomes(table, 5 * (table["region"] == "NA")), **ROLES)
    assert set(people["region"][offered(shadowprice.allocate(run, people, 150))]) == {"NA"}


@pytest.mark.parametrize(
    "odd", ["INTERVAL 3 DAY", "12::BIGNUM", "'infinity'::TIMESTAMP", "'-infinity'::DATE", "uuid()"]
)
def test_a_column_of_a_rare_type_does_no_harm(run, tmp_path, odd):
    with duckdb.connect(tmp_path / "a.duckdb") as db:
        rows = db.from_df(with_outcomes(PEOPLE)).project(f"*, {odd} AS odd")
        rows.create("people")
        from_relation = listed(run, db.table("people"), explore=0.1)
    assert listed(run, tmp_path / "a.duckdb", explore=0.1) == from_relation
    trained = shadowprice.train(tmp_path / "a.duckdb", **ROLES, method="lgbm-t")
    assert [x.name for x in trained.encoder.features] == ["income", "region", "x"]


def test_zoned_times_are_read_alike_everywhere(tmp_path):
    times = pd.DataFrame({"at": pd.date_range("2024-03-30", periods=48, freq="h", tz="Asia/Tokyo")})
    times.to_parquet(tmp_path / "a.parquet")
    times.to_csv(tmp_path / "a.csv", index=False)
    days = (times["at"] - pd.Timestamp(0, tz="UTC")).dt.days.astype(float).tolist()
    script = """if True:
        from shadowprice.data.io.reading import read_table
        print(read_table("a.parquet").days("at").tolist())
    """
    env = os.environ | {"TZ": "America/Los_Angeles"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path)
    assert printed.decode().strip() == str(days)
    for source in (times, tmp_path / "a.csv"):
        assert read_table(source).days("at").tolist() == days


@pytest.mark.parametrize("is_open", [False, True])
def test_a_schema_named_as_its_file_is_read_even_while_that_is_open(run, tmp_path, is_open):
    with duckdb.connect(tmp_path / "crm.duckdb") as db:
        db.register("given", PEOPLE)
        db.sql("CREATE SCHEMA crm; CREATE TABLE crm.crm.people AS FROM given")
        if not is_open:
            db.close()
        assert listed(run, tmp_path / "crm.duckdb:crm.people") == PEOPLE["customer_id"].tolist()


def test_our_own_files_read_back_as_written(tmp_path):
    def renamed(table):
        return table.replace("voucher", "-10%")

    roles = ROLES | {"arm_cost": {"-10%": 1}, "method": "lgbm-t"}
    run = shadowprice.train(renamed(with_outcomes(customers())), **roles)
    people = PEOPLE.assign(customer_id=["=1", "'=1", "'a", "@b", *map(str, range(396))])
    sent, following = tmp_path / "sent.csv", tmp_path / "next.csv"
    shadowprice.allocate(run, people[1:], 300, explore=0.6, out=sent)
    assert read_table(sent).raw("customer_id").to_pylist() == people["customer_id"][1:].tolist()
    found = shadowprice.results(run, people[1:], sent, with_outcomes(people[1:]), out=following)
    again = shadowprice.train(following, **found.roles.keywords(), method="lgbm-t")
    assert again.record.labels == ["none", "-10%"]
