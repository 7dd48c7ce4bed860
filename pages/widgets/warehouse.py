"""The database connections that the operator set up. Users pick one, and see no address."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.store import workspace
from pages.widgets.messages import plain, showing_bad_input
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.warehouse import tables_in
from shadowprice.data.io.writing import table_bytes, write_table
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address

_READ, _WRITE = "SHADOWPRICE_SOURCE_", "SHADOWPRICE_DESTINATION_"


def copy_form() -> None:
    """A table becomes a file of the workspace, so a plan keeps the rows that it was made on."""
    if is_read_only() or not (connections := _connections(_READ)):
        return
    st.header("From the warehouse")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Connection", [*connections], None)
        if not name:
            return
        address = connections[name]
        with _hiding(address):
            # A schema in the address keeps users within it.
            held = (x for x in tables_in(address) if x[: len(address.names)] == address.names)
            tables = {".".join(x): x for x in held}
        table = st.selectbox("Table", [*tables], None)
        is_pressed = st.button("Copy it here", disabled=not table)
    if is_pressed and table:
        require_writer()
        with _hiding(address), st.spinner("Copying"):
            content = table_bytes(read_table(address.at(*tables[table])).cells, ".parquet")
        file = workspace().add_file(f"{tables[table][-1].replace('.', ' ')}.parquet", content)
        st.success(plain(f"'{file}' is now among the files on every page."))


def write_form(
    cells: Callable[[], pa.Table], key: str, on_written: Callable[[], None] = lambda: None
) -> None:
    """`key` names the list, so that a click on one that has since changed writes nothing."""
    if is_read_only() or not (connections := _connections(_WRITE)):
        return
    with st.form(f"write {key}", border=False):
        name = st.selectbox("Write the list to", [*connections])
        table = st.text_input("Table", max_chars=63).strip()
        overwrite = st.checkbox("Replace a table of that name")
        is_pressed = st.form_submit_button("Write it")
    if is_pressed:
        address = connections[name]
        with showing_bad_input(), _hiding(address):
            require_writer()
            rows = cells()
            write_table(rows, address.at(*address.names[:1], table), overwrite)
            on_written()
            st.success(plain(f"{len(rows):,} rows are written to '{table}'."))


def _connections(prefix: str) -> dict[str, Address]:
    found = {x: Address.of(y) for x, y in sorted(os.environ.items()) if x.startswith(prefix)}
    return {x.removeprefix(prefix).replace("_", " ").title(): y for x, y in found.items() if y}


@contextmanager
def _hiding(address: Address) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        text = str(error).replace("--overwrite", "replace")
        for part in filter(None, (address.url.hostname, address.url.username)):
            text = re.sub(rf"\b{re.escape(part)}\b", "…", text)
        raise InputError(text) from None
