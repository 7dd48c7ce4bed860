"""shadowprice adopt"""

from dataclasses import asdict

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.errors import quoted
from shadowprice.options.adoption import AdoptOptions


@command_of(AdoptOptions, required=["out"])
def command(options: AdoptOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        run = shadowprice.adopt(**options.keywords(progress=report))
    from shadowprice.planning.wording import UNMEASURED

    record = run.record
    data = {
        "run": options.out,
        "rows": record.experiment.rows,
        "offers": run.labels,
        "scores": run.encoder.scores,
        "design": asdict(record.design) if run.has_rows else None,
        "notices": [asdict(notice) for notice in record.notices],
    }
    lines = [
        f"Adopted the scores in {quoted(run.encoder.scores)}, and saved them in {options.out}."
    ]
    show(as_json, data, lines + [UNMEASURED["scores"]] * (not run.has_rows), record.notices)
