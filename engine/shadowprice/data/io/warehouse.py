"""Tables in databases, streamed as Arrow through ADBC."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa

from shadowprice.data import database
from shadowprice.data.spilling import kept
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address

_PASSWORDS = ("PGPASSWORD", "SNOWFLAKE_PASSWORD")
_CATALOGUES = ("information_schema", "pg_catalog", "pg_toast")
# In the others, a change to a table's definition commits at once.
_TRANSACTIONAL = ("postgresql", "sqlite")
_BATCH_ROWS = 2**16
_MONEY_COLUMNS = """
    SELECT attname::text FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = $1::regclass AND 'money'::regtype IN (atttypid, typbasetype)
"""


def read_warehouse(address: Address) -> Table:
    system, name = address.url.scheme, _table_name(address)
    with _cursor(address, "read") as cursor:
        columns = "*"
        if system == "postgresql":
            # Otherwise a large table's rows come in another order each time.
            cursor.execute("SET LOCAL synchronize_seqscans = off")
            cursor.execute("SET LOCAL max_parallel_workers_per_gather = 0")
            cursor.execute(f"SELECT * FROM {name} LIMIT 0")
            fields = cursor.fetch_arrow_table().schema
            cursor.execute(_MONEY_COLUMNS, [name])
            money = {column for (column,) in cursor.fetchall()}
            columns = ", ".join(_plain_column(x, x.name in money) for x in fields)
        if system == "sqlite":
            # Its values have types and its columns do not, so the driver must see them all at once.
            cursor.execute(f"SELECT count(*) + 1 FROM {name}")
            [(n_rows,)] = cursor.fetchall()
            cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(n_rows)})
        cursor.execute(f"SELECT {columns} FROM {name}")
        reader = cursor.fetch_record_batch()
        database.check_width(address.name, len(reader.schema))
        cells = pa.Table.from_batches(kept(reader), reader.schema)
    return Table(address.name, cells, _fingerprint(cells))


def write_warehouse(cells: pa.Table, address: Address, overwrite: bool) -> None:
    """The table is whole, as it was or as it is to be, whatever goes wrong."""
    check_absent(address, overwrite)
    rows = cells.cast(pa.schema(map(_storable, cells.schema))).to_reader(_BATCH_ROWS)
    name, (*schema, table) = _table_name(address), address.names
    place = {"db_schema_name": schema[0]} if schema and address.url.scheme != "sqlite" else {}
    with _cursor(address, "written") as cursor:
        if address.url.scheme in _TRANSACTIONAL:
            cursor.adbc_ingest(table, rows, "replace" if overwrite else "create", **place)
            cursor.connection.commit()
            return
        draft = f"shadowprice_{uuid.uuid4().hex}"
        staged = _table_name(Address(address.url, (*schema, draft)))
        try:
            cursor.adbc_ingest(draft, rows, "create")
            cursor.execute(
                f"CREATE {'OR REPLACE ' * overwrite}TABLE {name} AS SELECT * FROM {staged}"
            )
        finally:
            cursor.execute(f"DROP TABLE IF EXISTS {staged}")


def check_absent(address: Address, overwrite: bool) -> None:
    if not has_table(address):
        return
    if not overwrite:
        raise InputError(
            f"The table {address.name} exists. Choose another name, or --overwrite it."
        )
    if address.url.scheme == "sqlite":  # PostgreSQL refuses this by itself.
        with _cursor(address, "listed") as cursor:
            cursor.execute("SELECT sql FROM sqlite_master WHERE type = 'view'")
            views = [text for (text,) in cursor.fetchall()]
        source = rf"(from|join|,)\W+(\w+\W?\.\W?)?{re.escape(address.names[-1])}(?!\w)"
        if any(re.search(source, text, re.IGNORECASE) for text in views):
            raise InputError(f"A view reads {address.name}, so it is not replaced. Choose another.")


def has_table(address: Address) -> bool:
    _table_name(address)
    if address.path and not address.path.exists():
        return False
    return any(map(address.may_name, tables_in(address)))


def tables_in(address: Address) -> list[tuple[str, ...]]:
    """The names of every table and view on a connection."""
    with _cursor(address, "listed") as cursor:
        catalogues = cursor.connection.adbc_get_objects(depth="tables").read_all().to_pylist()
    return sorted(
        (*filter(None, [schema["db_schema_name"]]), table["table_name"])
        for catalogue in catalogues
        for schema in catalogue["catalog_db_schemas"] or ()
        if (schema["db_schema_name"] or "").lower() not in _CATALOGUES
        for table in schema["db_schema_tables"] or ()
        if table["table_type"].lower() != "index"
    )


@contextmanager
def _cursor(address: Address, action: str) -> Iterator[Any]:
    system = address.url.scheme
    try:
        driver = import_module(f"adbc_driver_{system}.dbapi")
    except ImportError as error:
        raise InputError(
            f"The driver for {system} is not installed. In Shadowprice's folder, run: "
            f"pip install '.[{system}]'"
        ) from error
    try:
        connection = driver.connect(
            **_settings(address, action), autocommit=system not in _TRANSACTIONAL
        )
        try:
            with connection.cursor() as cursor:
                yield cursor
        finally:
            with suppress(driver.Error):  # It may be lost already.
                connection.close()
    except (driver.Error, OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).partition("Query was:")[0].split())[:400]
        for secret in filter(None, map(os.environ.get, _PASSWORDS)):
            cause = cause.replace(secret, "…")
        raise InputError(f"{address.name} cannot be {action}: {cause}") from None


def _settings(address: Address, action: str) -> dict[str, Any]:
    url, schema = address.url, address.names[:-1]
    if url.scheme == "sqlite":
        mode = "rwc" if action == "written" else "ro"
        return {"uri": f"file:{quote(str(address.path))}?mode={mode}"}
    if url.scheme == "bigquery":
        dataset = {"adbc.bigquery.sql.dataset_id": schema[0]} if schema else {}
        return {"db_kwargs": {"adbc.bigquery.sql.project_id": url.netloc, **dataset}}
    if url.scheme == "snowflake":
        settings = {
            "username": unquote(url.username or ""),
            "password": os.environ.get("SNOWFLAKE_PASSWORD", ""),
            "adbc.snowflake.sql.account": url.hostname,
            "adbc.snowflake.sql.db": unquote(url.path.strip("/")),
            "adbc.snowflake.sql.client_option.use_high_precision": "false",
            **({"adbc.snowflake.sql.schema": schema[0]} if schema else {}),
            **{f"adbc.snowflake.sql.{key}": value for key, value in parse_qsl(url.query)},
        }
        return {"db_kwargs": settings}
    return {"uri": address.connection}


def _table_name(address: Address) -> str:
    """Quoted for SQL."""
    if not address.names or not all(x and x.isprintable() for x in address.names):
        raise InputError("End the database's address with its table, as in #SCHEMA.TABLE.")
    if address.url.scheme == "postgresql" and max(len(x.encode()) for x in address.names) > 63:
        raise InputError("PostgreSQL would cut that name short. Keep it to 63 bytes.")
    if address.url.scheme == "bigquery":
        escaped = (x.replace("\\", "\\\\").replace("`", "\\`") for x in address.names)
        return ".".join(f"`{x}`" for x in escaped)
    return ".".join(map(database.quoted_name, address.names))


def _plain_column(field: pa.Field, is_money: bool) -> str:
    """Arrow has no plain form of UUIDs, enums or exact numbers, so they come as text."""
    name, kind = database.quoted_name(field.name), field.type
    if is_money:  # The driver would give its cents.
        return f"CAST(CAST({name} AS numeric) AS float8) AS {name}"
    is_opaque = isinstance(kind, pa.BaseExtensionType) or pa.types.is_binary(kind)
    return f"CAST({name} AS text) AS {name}" if is_opaque or pa.types.is_interval(kind) else name


def _storable(field: pa.Field) -> pa.Field:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_unsigned_integer(kind):
        kind = pa.int64()
    return pa.field(field.name, pa.string() if pa.types.is_null(kind) else kind)


def _fingerprint(cells: pa.Table) -> str:
    """Of the values, in any order."""
    with database.connect() as db:
        found = db.from_arrow(cells).aggregate("count(*), sum(hash(*COLUMNS(*)))").fetchall()
    return hashlib.sha256(repr((cells.column_names, found)).encode()).hexdigest()
