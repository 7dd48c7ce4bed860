"""The `shadowprice` command. Commands import the engine only when they run, so --help is quick."""

import io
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
    train,
)
from shadowprice.errors import InputError

commands = typer.Typer(
    help="Who should get which offer for a given budget, and how far to trust the answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    app.app,
    train.train,
    predict.predict,
    allocate.allocate,
    evaluate.evaluate,
    compare.compare,
    build_log.build_log,
    cvr.cvr,
    ope.ope,
):
    commands.command()(command)
commands.add_typer(bid.bid, name="bid")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack the letters of a label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="shadowprice")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
