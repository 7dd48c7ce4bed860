"""shadowprice train"""

from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, Encoding, amounts_by_label
from shadowprice.cli.output import progress_bars, show
from shadowprice.uplift.settings import Settings


def train(
    rct: Annotated[Path, Option(metavar="FILE", help="The randomised experiment.")],
    treatment: Annotated[str, Option(metavar="COL", help="The offer that each row got.")],
    control: Annotated[str, Option(metavar="LABEL", help="The offer that means doing nothing.")],
    revenue: Annotated[str, Option(metavar="COL", help="The outcome to raise.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    obs: Annotated[Path | None, Option(metavar="FILE", help="A historical log.")] = None,
    cost: Annotated[str | None, Option(metavar="COL", help="What each row cost.")] = None,
    arm_cost: Annotated[
        list[str] | None,
        Option(metavar="LABEL=AMOUNT", help="An offer's price, in place of --cost. Repeat it."),
    ] = None,
    redeemed: Annotated[
        str | None, Option(metavar="COL", help="Pay the price only where this is yes or above 0.")
    ] = None,
    id: Annotated[str | None, Option(metavar="COL", help="The person's id.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The send date; no feature.")] = None,
    features: Annotated[
        str | None, Option(metavar="A,B,C", help="By default, every usable column.")
    ] = None,
    propensity: Annotated[
        str | None, Option(metavar="COL", help="Each row's chance of the offer that it got.")
    ] = None,
    arm_share: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=SHARE", help="An offer's planned share of the experiment. Repeat it."
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME")] = Settings.method,
    hypergradient: Annotated[str, Option(metavar="NAME")] = Settings.hypergradient,
    train_budget: Annotated[
        list[float] | None,
        Option(metavar="SHARE", help="A place on the budget slider, 0 to 1, to train for."),
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Exactly N passes, with no early stop.")
    ] = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    device: Annotated[str, Option(metavar="auto|cpu|cuda")] = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a run at --out.")] = False,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn who responds to which offer, from an experiment and an optional log."""
    started = perf_counter()
    prices = amounts_by_label("--arm-cost", arm_cost)
    shares = amounts_by_label("--arm-share", arm_share)
    with progress_bars("Starting") as report:
        run = shadowprice.train(
            rct,
            obs,
            treatment=treatment,
            control=control,
            revenue=revenue,
            cost=cost,
            arm_cost=prices,
            redeemed=redeemed,
            id=id,
            time=time,
            features=None if features is None else [x for x in features.split(",") if x.strip()],
            propensity=propensity,
            arm_share=shares,
            method=method,
            hypergradient=hypergradient,
            train_budget=train_budget or Settings.budgets,
            epochs=epochs,
            seed=seed,
            device=device,
            out=out,
            overwrite=overwrite,
            encoding=encoding,
            progress=report,
        )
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
