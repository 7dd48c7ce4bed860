"""The options of the verbs that export, import and delete runs."""

from typing import Annotated

from pydantic import Field

from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.shared import RunFolder, WithOverwrite
from shadowprice.options.types import FilePath


class WithRunFolder(Options):
    run: Annotated[RunFolder, Hint(is_argument=True)] = Field(
        kw_only=False, description="The folder of a saved run."
    )


class ExportOptions(WithRunFolder):
    out: FilePath = Field(kw_only=False, description="Where to write: .zip.")
    with_rows: bool = Field(
        default=False,
        title="Include customer rows",
        description="Include the customer rows behind the evidence.",
    )


class ImportOptions(WithOverwrite):
    file: Annotated[FilePath, Hint(is_argument=True)] = Field(
        kw_only=False, description="The zip file of an exported run."
    )
    out: RunFolder = Field(kw_only=False, description="The folder to save the run in.")
