"""Where a verb may write: never over an input, a run or a run's data."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from shadowprice.data.io.parts import split_part
from shadowprice.data.io.reading import fingerprint_of
from shadowprice.data.io.sources import as_several
from shadowprice.data.io.warehouse import check_absent, has_table
from shadowprice.data.io.writing import TABLES, check_suffix
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address
from shadowprice.options.model import Options
from shadowprice.options.types import FilePath
from shadowprice.runs import folders


def check_output(
    out: FilePath | None, options: Options | None = None, suffixes: tuple[str, ...] = TABLES
) -> None:
    """`options` name the inputs, and the run. With no `suffixes`, the file may have any."""
    if not out:
        return
    if address := Address.of(out):
        _check_table(address, options, is_allowed=suffixes == TABLES)
        return
    path = Path(out).expanduser()
    if suffixes:
        check_suffix(path, suffixes)
    real = Path(os.path.realpath(path))
    if real.is_dir():
        raise InputError(f"{path} is a folder. Choose another name for the output.")
    if real.name.lower() in folders.FILES and (real.parent / folders.MANIFEST).exists():
        raise InputError(f"{path} would replace a part of that run. Put it elsewhere.")
    if real.exists() and not os.access(real, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another name for the output.")
    if options:
        _spare_inputs(path, options, is_parquet=path.suffix.lower() == ".parquet")
        _spare_run_data(path, _record_of(getattr(options, "run", None)))


def _check_table(address: Address, options: Options | None, is_allowed: bool) -> None:
    if not is_allowed:
        raise InputError("Only a table can be written to a database. Give a file's name.")
    learnt_from = _record_of(getattr(options, "run", None)).get("paths", {}).values()
    inputs = (*learnt_from, *(_sources(options) if options else ()))
    # One server has many addresses, so only the tables' names are compared.
    others = (x.names for x in map(Address.of, inputs) if x and x.url.scheme == address.url.scheme)
    if any(map(address.may_name, others)) and has_table(address):
        raise InputError(f"{address.name} is an input, or the run learnt from it. Choose another.")
    check_absent(address, getattr(options, "overwrite", False))


def run_destination(options: Any) -> Path | None:
    """Where a verb will save its run, checked before any work starts."""
    if not options.out:
        return None
    path = Path(options.out)
    folders.check_destination(path, options.overwrite)
    _spare_inputs(path, options, is_parquet=True)
    return path


def _spare_inputs(path: Path, options: Options, is_parquet: bool) -> None:
    for file in _inputs(options):
        if path.exists() and path.samefile(file):
            raise InputError(f"{path} is the input file. Choose another name for the output.")
        if file.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} holds the input {file.name}. Choose another folder.")
        if is_parquet and path.resolve().is_relative_to(file.resolve()):
            raise InputError(f"{path} would become part of the input folder. Put it elsewhere.")


def _sources(options: Options) -> Iterator[FilePath]:
    for option in options.declared().values():
        if option.hint.kind == "table":
            given = as_several(getattr(options, option.name))
            yield from (source for source in given if isinstance(source, str | os.PathLike))


def _inputs(options: Options) -> Iterator[Path]:
    files = (split_part(Path(x).expanduser())[0] for x in _sources(options) if not Address.of(x))
    return filter(Path.exists, files)


def _record_of(run: Any) -> dict[str, Any]:
    if isinstance(run, str | os.PathLike):
        return folders.read_manifest(Path(run).expanduser())
    return run.record.model_dump() if hasattr(run, "record") else {}


def _spare_run_data(path: Path, record: dict[str, Any]) -> None:
    """The run's files are found by their content or, if they have been edited since, by name."""
    files = [
        x for value in record.values() for x in (value if isinstance(value, list) else [value])
    ]
    known = {x["sha256"]: x["name"] for x in files if isinstance(x, dict) and "sha256" in x}
    names = {re.sub(r" \((experiment|log) rows\)$", "", name) for name in known.values()}
    for candidate in _as_sources(path, names):
        with suppress(OSError):
            if fingerprint_of(candidate) in known or candidate.name in names:
                raise InputError(
                    f"{path} would change {candidate.name}, which the run learnt from, and the "
                    "next round needs. Choose another name for the output."
                )


def _as_sources(path: Path, names: Iterable[str]) -> set[Path]:
    """The file, those of its sheets that these names name, and a folder that it would join."""
    found = set()
    for name in names:
        _, part = split_part(Path(name))
        found.add(path.with_name(f"{path.name}:{part}") if part else path)
        if path.suffix.lower() == ".parquet":
            found |= {folder for folder in path.resolve().parents if folder.name == name}
    return found
