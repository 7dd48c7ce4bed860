"""shadowprice train"""

from dataclasses import asdict
from time import perf_counter
from typing import Annotated, Any

from typer import Option

import shadowprice
from shadowprice.cli.options import (
    AsJson,
    Device,
    Encoding,
    Experiment,
    Log,
    OutRun,
    Overwrite,
    Ray,
    Seed,
    passed_on,
)
from shadowprice.cli.output import progress_bars, show
from shadowprice.cli.roles import with_roles
from shadowprice.uplift.settings import CHOICES, Settings


def _choice(name: str, help: str) -> Any:
    return Option(metavar="|".join(CHOICES[name]), help=help)


@with_roles
def train(
    *,
    rct: Experiment,
    obs: Log = None,
    columns: Any,
    out: OutRun,
    overwrite: Overwrite = False,
    method: Annotated[str, Option(metavar="NAME", help="See docs/methods.md.")] = Settings.method,
    learn_from: Annotated[
        str | None, _choice("learn_from", "By default, the method's own.")
    ] = None,
    train_budget: Annotated[
        list[float] | None,
        Option(
            metavar="SHARE", help="A place on the budget slider, 0 to 1, to train for. Repeat it."
        ),
    ] = None,
    hypergradient: Annotated[str | None, _choice("hypergradient", "How the Bridge learns.")] = None,
    reward: Annotated[str, _choice("reward", "Whether it prices the cost.")] = Settings.reward,
    bridge: Annotated[str, _choice("bridge", "What the Bridge controls.")] = Settings.bridge,
    gate: Annotated[float | None, Option(metavar="W", help="Fix every gate, from 0 to 1.")] = None,
    temperature: Annotated[float | None, Option(metavar="T", help="Of the decision loss.")] = None,
    inner_steps: Annotated[int, Option(metavar="K", help="The paper's k.")] = Settings.inner_steps,
    cg_steps: Annotated[int, Option(metavar="N", help="Most CG iterations.")] = Settings.cg_steps,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Exactly N passes, with no early stop.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    ray: Ray = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn who responds to which offer, from an experiment and an optional log."""
    options = passed_on(locals())
    options["train_budget"] = train_budget or Settings.budgets
    started = perf_counter()
    with progress_bars("Starting") as report:
        run = shadowprice.train(**options.pop("columns"), **options, progress=report)
    record, seconds = run.record, perf_counter() - started
    data = {
        "run": str(out),
        "method": method,
        "seconds": seconds,
        **asdict(record.effort),
        "features": [feature.name for feature in record.blueprint.encoder.features],
        "notices": [asdict(notice) for notice in record.notices],
    }
    line = f"Trained {method} in {seconds:.1f} s ({record.effort.device}), and saved it in {out}."
    show(as_json, data, [line], record.notices)
