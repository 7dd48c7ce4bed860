"""shadowprice policy"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.live import PolicyOptions


@command_of(PolicyOptions, required=["out"])
def command(options: PolicyOptions, as_json: bool) -> None:
    with progress_bars("Freezing"):
        policy = shadowprice.policy(**options.keywords())
    lines = [f"Wrote the policy to {options.out}.", policy.record.promise]
    show(as_json, policy.summary(), lines, policy.record.notices)
