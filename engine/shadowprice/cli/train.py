"""shadowprice train"""

from dataclasses import asdict
from time import perf_counter

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.training import TrainOptions


@command_of(TrainOptions, required=["out"])
def command(options: TrainOptions, as_json: bool) -> None:
    started = perf_counter()
    with progress_bars("Starting") as report:
        run = shadowprice.train(**options.keywords(progress=report))
    from shadowprice.planning.rounds import comparison_sentence

    record, seconds = run.record, perf_counter() - started
    data = {
        "run": options.out,
        "method": options.method,
        "provisional": record.is_provisional,
        "seconds": seconds,
        **asdict(record.effort),
        "features": [feature.name for feature in record.blueprint.encoder.features],
        "design": asdict(record.design),
        "notices": [asdict(notice) for notice in record.notices],
    }
    took = f"{seconds:.1f} s ({record.effort.device})"
    lines = [f"Trained {options.method} in {took}, and saved it in {options.out}."]
    if record.is_provisional:
        lines.append("It is provisional. Each plan from it says how to test it.")
    if record.comparison:
        data["comparison"] = record.comparison.model_dump(mode="json")
        lines.append(comparison_sentence(record))
    show(as_json, data, lines, record.notices)
