"""What the checks tell the user when the work can still go on."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """An `alarm` puts the experiment itself in doubt, so it also overrules the verdict."""

    level: Literal["info", "warning", "alarm"]
    text: str
