"""shadowprice samples"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowprice.cli.app import dashboard_folder
from shadowprice.cli.options import AsJson
from shadowprice.cli.output import show
from shadowprice.data.files import replacing
from shadowprice.errors import InputError


def samples(
    out: Annotated[Path, Option(metavar="DIR")] = Path("data_samples"), as_json: AsJson = False
) -> None:
    """Copy the simulated sample files into a folder."""
    found = sorted((dashboard_folder() / "data_samples").iterdir())
    files = {x.name: x.read_bytes() for x in found if x.suffix in (".csv", ".parquet")}
    for name, content in files.items():
        if (out / name).exists() and not (
            (out / name).is_file() and (out / name).read_bytes() == content
        ):
            raise InputError(f"{out / name} is another file of that name. Choose another folder.")
    for name, content in files.items():
        with replacing(out / name) as draft:
            draft.write_bytes(content)
    show(as_json, {"out": str(out), "files": [*files]}, [f"Wrote {', '.join(files)} to {out}."], [])
