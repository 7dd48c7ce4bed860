"""A sheet of a workbook or a table of a DuckDB file is named after a colon: `crm.db:people`."""

from pathlib import Path

from shadowprice.errors import InputError, quoted
from shadowprice.names import column_key

WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DATABASE = (".duckdb", ".ddb", ".db")


def split_part(source: Path) -> tuple[Path, str | None]:
    name, _, part = source.name.partition(":")
    if part and name.lower().endswith((*WORKBOOK, *DATABASE)):
        return source.with_name(name), part
    return source, None


def one_of(names: list[str], part: str | None, path: Path, what: str) -> str:
    matches = [name for name in names if part is None or column_key(name) == column_key(part)]
    if not names:
        raise InputError(f"{path.name} has no {what} with rows. Export it again with its data.")
    if len(matches) != 1:
        raise InputError(
            f"{path.name} has the {what}s {quoted(names)}. Name one, "
            f"as in '{path.name}:{names[0]}'."
        )
    return matches[0]
