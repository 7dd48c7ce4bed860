"""shadowprice build-log"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.comparison import BuildLogOptions


@command_of(BuildLogOptions, required=["out"])
def command(options: BuildLogOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        experiment, log = shadowprice.build_log(**options.keywords(progress=report))
    data = {"out": options.out, "experiment_rows": len(experiment), "log_rows": len(log)}
    line = f"Wrote {len(experiment):,} experiment and {len(log):,} log rows to {options.out}."
    show(as_json, data, [line], [])
