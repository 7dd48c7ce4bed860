"""The `shadowprice` command.

A command's module is imported when it is called, and the engine when it runs, so --help is quick.
"""

import gc
import os
import sys
from importlib import import_module

import click

from shadowprice.cli.stopping import stopping_plainly
from shadowprice.errors import OUT_OF_MEMORY, InputError, is_out_of_memory


class _LazyGroup(click.Group):
    """Each entry is a group, or a command's module and what that command does."""

    def __init__(self, help: str, entries: dict[str, "tuple[str, str] | _LazyGroup"]) -> None:
        super().__init__(help=help)
        self._entries = entries

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self._entries)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        entry = self._entries.get(name)
        if not isinstance(entry, tuple):
            return entry
        module, help = entry
        command: click.Command = import_module(f"shadowprice.cli.{module}").command
        command.name, command.help = name, help
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [
            (name, entry[1] if isinstance(entry, tuple) else entry.help or "")
            for name, entry in self._entries.items()
        ]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


_BID = _LazyGroup(
    "Bid for each user's long-term value, under a budget.",
    {
        "train": ("bid_train", "Learn the long-term values of showing and skipping from a log."),
        "score": ("bid_score", "Write bids for new requests at a budget."),
        "replay": ("bid_replay", "Run the paced bidder over logged auctions, with no look-ahead."),
        "simulate": ("bid_simulate", "Set MSBCB against its baselines, in a simulated market."),
    },
)
commands = _LazyGroup(
    "Who should get which offer for a given budget, and how far to trust the answer.",
    {
        "app": ("app", "Open the dashboard. By default, only this machine can connect."),
        "samples": ("samples", "Copy the simulated sample files into a folder."),
        "train": ("train", "Learn who responds to which offer, from an experiment and a log."),
        "adopt": ("adopt", "Make a run of your own model's scores."),
        "design": ("design", "Size a first experiment, and draw its list."),
        "predict": ("predict", "Write revenue and cost under every offer, or conversion rates."),
        "allocate": ("allocate", "Write who gets which offer, and say what that will earn."),
        "programme": ("programme", "Plan several campaigns under one budget and contact caps."),
        "policy": ("policy", "Freeze a plan, to decide for one customer at a time."),
        "serve": ("serve", "Answer with a policy's decisions over HTTP, and keep its budget."),
        "evaluate": (
            "evaluate",
            "Measure runs on rows that they never saw, or on a new experiment.",
        ),
        "scenarios": ("scenarios", "Compare saved plans with today's policy, or with the first."),
        "results": ("results", "Compare what a list promised with what came of it."),
        "compare": ("compare", "Measure several methods on the same held-out rows."),
        "build-log": ("build_log", "Split an experiment into a smaller one and a biased log."),
        "cvr": ("cvr", "Learn conversion rates that hold over all impressions."),
        "ope": ("ope", "Value candidate policies on a log: trust it, or A/B test?"),
        "export": ("export_run", "Write a run as one file, by default with no customer rows."),
        "import": ("import_run", "Check an exported run, and unpack it."),
        "delete": ("delete_run", "Delete a run for good."),
        "bid": _BID,
    },
)


def main() -> None:
    gc.set_threshold(100_000)  # Collecting while torch is imported takes most of a second.
    if sys.stdout is sys.__stdout__:
        # Compiled libraries print on their own, which must not end up among the results.
        sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, errors="backslashreplace")
        os.dup2(2, 1)
    try:
        with stopping_plainly():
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
