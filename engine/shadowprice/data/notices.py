"""What the checks tell the user when the work can still go on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """An `alarm` puts the experiment itself in doubt, so it also overrules the verdict."""

    level: Literal["info", "warning", "alarm"]
    text: str


def negative_prices(prices: Mapping[str, float | None]) -> list[Notice]:
    text = "The price of '{}' is below 0, so giving it adds to the budget. Check its sign."
    return [Notice("warning", text.format(x)) for x, price in prices.items() if (price or 0) < 0]
