"""The `shadowprice` command. Commands import the engine only when they run, so --help is quick."""

import gc
import os
import sys

import typer

from shadowprice.cli import (
    allocate,
    app,
    bid,
    build_log,
    compare,
    cvr,
    evaluate,
    ope,
    predict,
    results,
    samples,
    scenarios,
    sharing,
    train,
)
from shadowprice.errors import OUT_OF_MEMORY, InputError, is_out_of_memory

commands = typer.Typer(
    help="Who should get which offer for a given budget, and how far to trust the answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    app.app,
    samples.samples,
    train.train,
    predict.predict,
    allocate.allocate,
    evaluate.evaluate,
    scenarios.scenarios,
    results.results,
    compare.compare,
    build_log.build_log,
    cvr.cvr,
    ope.ope,
    sharing.export,
    sharing.import_,
    sharing.delete,
):
    commands.command(command.__name__.strip("_").replace("_", "-"))(command)
commands.add_typer(bid.bid, name="bid")


def main() -> None:
    gc.set_threshold(100_000)  # Collecting while torch is imported takes most of a second.
    if sys.stdout is sys.__stdout__:
        # Compiled libraries print on their own, which must not end up among the results.
        sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, errors="backslashreplace")
        os.dup2(2, 1)
    try:
        commands(prog_name="shadowprice")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        sys.exit(f"Error: {OUT_OF_MEMORY}")
    finally:
        gc.freeze()  # A last collection, on the way out, takes half a second.
