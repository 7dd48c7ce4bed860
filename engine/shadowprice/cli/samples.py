"""shadowprice samples"""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from shadowprice.cli.app import dashboard_folder
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import show
from shadowprice.data.io.files import all_or_none, replacing
from shadowprice.errors import InputError
from shadowprice.options.model import Options
from shadowprice.options.option import Hint


class SamplesOptions(Options):
    out: Annotated[Path, Hint(metavar="DIR")] = Field(
        default=Path("data_samples"), description="The folder to copy them into."
    )


@command_of(SamplesOptions)
def command(options: SamplesOptions, as_json: bool) -> None:
    out = options.out.expanduser()
    found = sorted((dashboard_folder() / "data_samples").iterdir())
    files = {x.name: x.read_bytes() for x in found if x.suffix in (".csv", ".parquet")}
    for name, content in files.items():
        if (out / name).exists() and not (
            (out / name).is_file() and (out / name).read_bytes() == content
        ):
            raise InputError(f"{out / name} is another file of that name. Choose another folder.")
    with all_or_none():
        for name, content in files.items():
            with replacing(out / name) as draft:
                draft.write_bytes(content)
    show(as_json, {"out": str(out), "files": [*files]}, [f"Wrote {', '.join(files)} to {out}."], [])
