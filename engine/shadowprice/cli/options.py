"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shadowprice.errors import InputError

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `train` wrote.")]
People = Annotated[Path, Argument(metavar="FILE", help="The people to score: CSV or Parquet.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="Where to write: .csv or .parquet.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For CSV that is not UTF-8, UTF-16 or Windows-1252.")
]


def amounts_by_label(option: str, pairs: list[str] | None) -> dict[str, float]:
    """Read repeated LABEL=AMOUNT options. The label may itself hold '='."""
    amounts: dict[str, float] = {}
    for pair in pairs or []:
        label, _, amount = pair.rpartition("=")
        if label in amounts:
            raise InputError(f"{option} gives '{label}' twice. Give each offer once.")
        try:
            amounts[label] = float(amount if label else "")
        except ValueError:
            raise InputError(
                f"{option} '{pair}' cannot be read. Write LABEL=AMOUNT, such as 'voucher=2.50'."
            ) from None
    return amounts
