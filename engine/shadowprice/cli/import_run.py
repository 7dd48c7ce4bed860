"""shadowprice import"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import show
from shadowprice.options.sharing import ImportOptions


@command_of(ImportOptions)
def command(options: ImportOptions, as_json: bool) -> None:
    shadowprice.import_run(**options.keywords())
    show(as_json, {"run": options.out}, [f"Saved the run in {options.out}."], [])
