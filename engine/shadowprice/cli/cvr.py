"""shadowprice cvr"""

from dataclasses import asdict
from time import perf_counter

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.conversion import CvrOptions


@command_of(CvrOptions, required=["out"])
def command(options: CvrOptions, as_json: bool) -> None:
    started = perf_counter()
    with progress_bars("Starting") as report:
        run = shadowprice.cvr(**options.keywords(progress=report))
    from shadowprice.reports.conversion import calibration_sentences

    def plain(name: str | None) -> dict[str, object]:
        return {space: asdict(found) for space, found in audits[name].items()}

    record, audits = run.record, {name: shadowprice.audit(run, name) for name in (None, *run.own)}
    data = {
        "run": options.out,
        "method": record.settings.method,
        "seconds": perf_counter() - started,
        "training_seconds": record.training_seconds,
        "features": [feature.name for feature in record.encoder.features],
        "calibration": plain(None),
        "own": {name: plain(name) for name in run.own},
        "notices": [asdict(notice) for notice in record.notices],
    }
    lines = [f"Trained {options.method} in {data['seconds']:.1f} s, and saved it in {options.out}."]
    for name, found in audits.items():
        lines += ["", f"Column '{name}':" if name else "This run:", *calibration_sentences(found)]
    show(as_json, data, lines, record.notices)
