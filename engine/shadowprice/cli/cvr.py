"""shadowprice cvr"""

from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Option

import shadowprice
from shadowprice.cli.options import (
    AsJson,
    Device,
    Encoding,
    Features,
    OutRun,
    Overwrite,
    Seed,
    column,
    passed_on,
)
from shadowprice.cli.output import progress_bars, show


def cvr(
    file: Annotated[Path, Argument(metavar="FILE", help="One row for each impression.")],
    click: Annotated[str, column("Yes or no.")],
    conversion: Annotated[str, column("Yes or no, and only after a click.")],
    out: OutRun,
    id: Annotated[str | None, column("Comes back in predictions.")] = None,
    time: Annotated[str | None, column("Other dates count back from it.")] = None,
    features: Features = None,
    own: Annotated[
        list[str] | None, column("Your own predicted rates, to audit. Repeat it.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="See docs/conversion.md.")] = "dcmt",
    regulariser: Annotated[float, Option(metavar="X", help="DCMT's λ₁.")] = 0.001,
    clip: Annotated[
        float | None, Option(metavar="RATE", help="The least click rate that training weights by.")
    ] = None,
    hidden: Annotated[str, Option(metavar="A,B", help="Features for the click tower alone.")] = "",
    calibrate: Annotated[bool, Option(help="Correct the served rates.")] = True,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn conversion rates that hold over all impressions, and say whether they do."""
    options = passed_on(locals())
    started = perf_counter()
    with progress_bars("Starting") as report:
        run = shadowprice.cvr(**options, progress=report)
    from shadowprice.reports.conversion import calibration_sentences

    def plain(name: str | None) -> dict[str, object]:
        return {space: asdict(found) for space, found in audits[name].items()}

    record, audits = run.record, {name: shadowprice.audit(run, name) for name in (None, *run.own)}
    data = {
        "run": str(out),
        "method": record.settings.method,
        "seconds": perf_counter() - started,
        "training_seconds": record.training_seconds,
        "features": [feature.name for feature in record.encoder.features],
        "calibration": plain(None),
        "own": {name: plain(name) for name in run.own},
        "notices": [asdict(notice) for notice in record.notices],
    }
    lines = [f"Trained {record.settings.method} in {data['seconds']:.1f} s, and saved it in {out}."]
    for name, found in audits.items():
        lines += ["", f"Column '{name}':" if name else "This run:", *calibration_sentences(found)]
    show(as_json, data, lines, record.notices)
