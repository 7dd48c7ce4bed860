"""shadowprice design"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.design import DesignOptions


@command_of(DesignOptions, required=["out"])
def command(options: DesignOptions, as_json: bool) -> None:
    with progress_bars("Drawing"):
        found = shadowprice.design(**options.keywords())
    from shadowprice.reports.first_experiment import design_sentences

    lines = [f"Wrote the list to {options.out}.", *design_sentences(found)]
    show(as_json, found.summary(), lines, found.notices)
