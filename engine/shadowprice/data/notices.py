"""What the checks tell the user when the work can still go on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from shadowprice.errors import InputError


@dataclass(frozen=True)
class Notice:
    """An `alarm` puts the experiment itself in doubt, so it also overrules the verdict."""

    level: Literal["info", "warning", "alarm"]
    text: str


def quoted(names: Iterable[str], most: int = 20) -> str:
    """List the user's names inside a message."""
    shown = [f"'{name}'" for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def require_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} '{value}'. Choose one of {quoted(choices, 40)}.")
