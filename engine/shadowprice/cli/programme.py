"""shadowprice programme"""

import sys

from pydantic import Field

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show, table_lines
from shadowprice.options.programme import ProgrammeOptions

_ALERT = 3


class ProgrammeCommand(ProgrammeOptions):
    fail_on_alert: bool = Field(
        default=False,
        description=f"Exit with status {_ALERT} if there is an alert. The send is still made.",
    )


@command_of(ProgrammeCommand, required=["out"])
def command(options: ProgrammeCommand, as_json: bool) -> None:
    with progress_bars("Planning"):
        found = shadowprice.programme(**ProgrammeOptions.among(options).keywords())
    from shadowprice.reports import programme

    lines = [programme.status_sentence(found), *programme.period_sentences(found)]
    lines += table_lines(
        programme.campaigns_table(found.campaigns), programme.sends_table(found.sends)
    )
    show(as_json, found.summary(), [*lines, *(x.text for x in found.alerts)], found.notices)
    if options.fail_on_alert and found.alerts:
        sys.exit(_ALERT)
