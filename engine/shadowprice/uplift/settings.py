"""What a user can choose about training."""

from dataclasses import dataclass

from shadowprice.data.notices import quoted
from shadowprice.errors import InputError

DEVICES = ("auto", "cpu", "cuda")
HYPERGRADIENTS = ("last-layer",)


@dataclass(frozen=True)
class Settings:
    """`budgets` are where decisions are judged, as shares of the way along the budget slider.

    `epochs` asks for exactly that many passes of the method proper, with no early stop.
    """

    method: str = "bi-dfcl"
    seed: int = 0
    device: str = "auto"
    epochs: int | None = None
    budgets: tuple[float, ...] = (0.15, 0.35, 0.6)
    hypergradient: str = "last-layer"

    def __post_init__(self) -> None:
        require_choice("device", self.device, DEVICES)
        require_choice("hypergradient", self.hypergradient, HYPERGRADIENTS)
        if not 0 <= self.seed < 2**63:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 up.")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"The number of epochs is {self.epochs}. Give 1 or more.")
        if not self.budgets or not all(0 < share <= 1 for share in self.budgets):
            raise InputError("Give one or more training budgets, each a share above 0 and up to 1.")


def require_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} '{value}'. Choose one of {quoted(choices, 40)}.")
