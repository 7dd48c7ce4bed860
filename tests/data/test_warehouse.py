"""Database tables do as files do, on a real PostgreSQL and a real SQLite."""

import shlex
import sqlite3
import threading
import time
from contextlib import closing

import adbc_driver_postgresql.dbapi as pg
import pandas as pd
import pyarrow as pa
import pytest

import shadowprice
from benchmarks.postgres import PASSWORD, postgres
from shadowprice import InputError
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.warehouse import tables_in
from shadowprice.data.io.writing import write_table
from shadowprice.options.addresses import Address
from tests.helpers import TOY, TOY_PRICES, toy

ROWS = toy().assign(id=lambda x: [f"{n:05}" for n in x.index])


@pytest.fixture(scope="module")
def server():
    with postgres() as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGPASSWORD", PASSWORD)
        yield address


@pytest.fixture(params=["postgresql", "sqlite"])
def place(request, server, tmp_path):
    """What comes before a table's name."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/crm.db#"
    run_sql(server, f'CREATE SCHEMA "{tmp_path.name}"')
    return f"{server}#{tmp_path.name}."


def run_sql(server, statement):
    with pg.connect(server, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if statement.startswith("SELECT") else None


def test_a_database_gives_the_same_list_as_a_file(place, result, tmp_path):
    write_table(ROWS, f"{place}Test")
    ROWS.to_parquet("test.parquet")
    lists = []
    for source, out in (("test.parquet", "list.parquet"), (f"{place}Test", f"{place}list")):
        shadowprice.train(
            source, **TOY, arm_cost=TOY_PRICES, method="lgbm-t", out="run", overwrite=True
        )
        result(f"allocate run {shlex.quote(source)} --budget 900 --out {shlex.quote(out)}")
        lists.append(read_table(out).cells.to_pandas())
    pd.testing.assert_frame_equal(*lists, check_dtype=False)
    assert not any(PASSWORD.encode() in x.read_bytes() for x in (tmp_path / "run").iterdir())
    with pytest.raises(InputError, match="is an input, or the run learnt from it"):
        shadowprice.allocate("run", ROWS, 9, out=f"{place}Test", overwrite=True)


def test_a_table_is_replaced_only_when_told(place):
    write_table(ROWS, f"{place}list")
    with pytest.raises(InputError, match="Choose another name, or --overwrite"):
        write_table(ROWS[:5], f"{place}list")
    assert read_table(f"{place}list").n_rows == len(ROWS)
    write_table(ROWS[:5], f"{place}list", overwrite=True)
    assert read_table(f"{place}list").n_rows == 5


def test_an_input_is_never_replaced_under_another_name(server, tmp_path):
    run, lite = shadowprice.train(ROWS, **TOY, epochs=1), f"sqlite:///{tmp_path}/crm.db#"
    for table in (f"{lite}people", f"{server}#people"):
        write_table(ROWS, table)
    with closing(sqlite3.connect(tmp_path / "crm.db")) as db:
        db.execute('CREATE VIEW chosen AS SELECT * FROM "people" ORDER BY id')
    for source, out in (
        (f"{lite}people", f"{lite}PEOPLE"),
        (f"{lite}chosen", f"{lite}people"),
        (f"{server}#people", f"{server.replace('127.0.0.1', 'localhost')}#public.people"),
    ):
        with pytest.raises(InputError, match="Choose another"):
            shadowprice.allocate(run, source, 100, out=out, overwrite=True)


def test_names_stay_names(place):
    name, rows = 'a"; DROP TABLE b; --', ROWS.rename(columns={"x": 'x" text); --'})
    write_table(ROWS, f"{place}b")
    write_table(rows, place + name)
    assert read_table(place + name).columns == [*rows]
    assert {"b", name} <= {x[-1] for x in tables_in(Address.of(place))}


def test_postgresqls_own_types_are_read(server):
    run_sql(server, "CREATE TYPE tier AS ENUM ('gold')")
    run_sql(
        server,
        "CREATE TABLE typed AS SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id, "
        "1.500::numeric(8, 3) AS spend, 'gold'::tier AS tier, DATE '1970-01-03' AS day, "
        "true AS ok, 1.5::money AS paid",
    )
    table = read_table(f"{server}#typed")
    assert table.raw("id").to_pylist() == ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]
    assert [table.numbers("spend"), table.numbers("paid"), table.days("day")] == [1.5, 1.5, 2]
    assert (table.labels("tier").names, table.yes_or_no("ok")[0]) == (["gold"], True)


def test_a_connection_lost_in_mid_write_leaves_the_old_table_whole(server):
    write_table(ROWS, f"{server}#public.sent")

    def cut():
        query = (
            "SELECT pg_terminate_backend(pid) FROM pg_stat_progress_copy WHERE tuples_processed > 0"
        )
        deadline = time.monotonic() + 60
        while not run_sql(server, query) and time.monotonic() < deadline:
            pass

    cutter = threading.Thread(target=cut)
    cutter.start()
    endless = pa.concat_tables([pa.table({"n": range(10**6)})] * 100)
    with pytest.raises(InputError, match="cannot be written"):
        write_table(endless, f"{server}#public.sent", overwrite=True)
    cutter.join()
    assert read_table(f"{server}#public.sent").cells.to_pandas()["id"].equals(ROWS["id"])


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1/db#t",
        "postgresql://me:hunter2/#x@127.0.0.1/db#t",
        "postgresql://me@127.0.0.1/db?password=hunter2#t",
        "jdbc:postgresql://127.0.0.1/db?password=hunter2#t",
        "host=127.0.0.1 password=hunter2",
        "mysql://me:hunter2@127.0.0.1/db#t",
    ],
)
def test_a_password_in_an_address_is_refused_and_never_repeated(address, command):
    roles = "--treatment a --control b --revenue c"
    for line in (
        f"train --rct '{address}' {roles} --out run",
        f"predict run a.csv --out '{address}'",
    ):
        code, out, error = command(line)
        assert (code, "PGPASSWORD" in error, "hunter2" in out + error) == (2, True, False)


def test_faults_are_named(server, monkeypatch, tmp_path):
    with pytest.raises(InputError, match=r"nothing.*does not exist"):
        read_table(f"{server}#public.nothing")
    with pytest.raises(InputError, match="End the database's address with its table"):
        read_table(server)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(f"sqlite:///{tmp_path}/absent.db#t")
    assert not [*tmp_path.iterdir()]
    monkeypatch.setenv("PGPASSWORD", "wrong")
    with pytest.raises(InputError, match="password authentication failed"):
        read_table(f"{server}#public.sent")
