"""shadowprice export"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import show
from shadowprice.options.sharing import ExportOptions


@command_of(ExportOptions)
def command(options: ExportOptions, as_json: bool) -> None:
    lost = shadowprice.export_run(**options.keywords())
    line = f"Wrote {options.out}" + (f", with no customer rows. {lost}" if lost else ".")
    show(as_json, {"out": options.out, "without_rows": lost}, [line], [])
