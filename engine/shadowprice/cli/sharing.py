"""shadowprice export | import | delete"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import shadowprice
from shadowprice.cli.options import AsJson, OutRun, Overwrite, RunFolder
from shadowprice.cli.output import show


def export(
    run: RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write: .zip.")],
    with_rows: Annotated[
        bool, Option("--with-rows", help="Include the customer rows behind the evidence.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a run as one file, by default with no customer rows."""
    lost = shadowprice.export_run(run, out, with_rows=with_rows)
    line = f"Wrote {out}" + (f", with no customer rows. {lost}" if lost else ".")
    show(as_json, {"out": str(out), "without_rows": lost}, [line], [])


def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="From `shadowprice export`.")],
    out: OutRun,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Check an exported run, and unpack it."""
    shadowprice.import_run(file, out, overwrite=overwrite)
    show(as_json, {"run": str(out)}, [f"Saved the run in {out}."], [])


def delete(run: RunFolder, as_json: AsJson = False) -> None:
    """Delete a run for good."""
    shadowprice.delete_run(run)
    show(as_json, {"run": str(run)}, [f"Deleted {run}."], [])
