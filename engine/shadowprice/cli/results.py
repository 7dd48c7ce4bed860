"""shadowprice results"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show, table_lines
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address
from shadowprice.options.model import Options
from shadowprice.options.planning import ResultsOptions
from shadowprice.options.types import FilePath

if TYPE_CHECKING:
    from shadowprice.planning.results import Results
    from shadowprice.runs.records import DataFile


@command_of(ResultsOptions)
def command(options: ResultsOptions, as_json: bool) -> None:
    with progress_bars("Joining"):
        found = shadowprice.results(**options.keywords())
    from shadowprice.reports.plans import results_table, titled_results

    data, lines = found.summary(), table_lines(results_table(*titled_results(found)))
    if options.out and found.roles:
        data["next_command"], lost = _next_command(options, found)
        rounds = "every round so far" if found.adds_up else "this round"
        lines += ["", f"Train again, on {rounds}:", data["next_command"]]
        lines += [f"Put the path of '{name}' in place of its name." for name in lost]
    show(as_json, data, lines, found.notices)


def _next_command(options: ResultsOptions, found: Results) -> tuple[str, list[str]]:
    """The command, and the names of any earlier files that could not be found."""
    from shadowprice.planning.rounds import next_options
    from shadowprice.runs.uplift_run import UpliftRecord

    run, out = Path(str(options.run)).expanduser(), Path(str(options.out))
    record = UpliftRecord.read(run)
    folders = Path(), Path(str(options.people)).parent, run.parent, out.parent
    lost = []

    def find(file: DataFile) -> FilePath:
        if Address.of(record.paths.get(file.sha256)):
            return record.paths[file.sha256]
        likely = Path(record.paths.get(file.sha256, file.name)), *(x / file.name for x in folders)
        for path in likely:
            with suppress(InputError, OSError):
                return file.among([path])
        lost.append(file.name)
        return Path(file.name)

    stem = re.sub(r"-round-\d+$", "", run.resolve().name)
    beside = run.parent if run.name else Path("..")
    names = (beside / f"{stem}-round-{n}" for n in count(2))
    free = next(path for path in names if not path.exists())
    training = next_options(run, found, str(options.out), find).replace(out=free)
    return shlex.join(["shadowprice", "train", *_flags(training)]), lost


def _flags(options: Options) -> Iterator[str]:
    for option in options.chosen():
        value = getattr(options, option.name)
        if value is True:
            yield option.flag
            continue
        if isinstance(value, Mapping):
            value = [f"{label}={amount}" for label, amount in value.items()]
        elif not option.hint.is_repeated:
            value = [",".join(value) if option.hint.kind == "columns" else value]
        for each in value:
            yield from (option.flag, str(each))
