"""How long work tells the outside where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """`share` is of the stage's longest possible run; stopping early ends it sooner.

    A `snapshot` holds a model's inner figures, for whoever is inspecting it live.
    """

    stage: str
    share: float = 0.0
    rows_per_second: float | None = None
    device: str | None = None
    snapshot: dict[str, Any] | None = None


Reporter = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """The reporter for when nobody is watching."""
