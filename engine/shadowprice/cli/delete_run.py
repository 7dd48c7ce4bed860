"""shadowprice delete"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import show
from shadowprice.options.sharing import WithRunFolder


@command_of(WithRunFolder)
def command(options: WithRunFolder, as_json: bool) -> None:
    shadowprice.delete_run(**options.keywords())
    show(as_json, {"run": options.run}, [f"Deleted {options.run}."], [])
