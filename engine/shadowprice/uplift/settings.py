"""What a user can choose about training."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from shadowprice.data.notices import require_choice
from shadowprice.errors import InputError

CHOICES = {
    "device": ("auto", "cpu", "cuda"),
    "learn_from": ("experiment", "log", "both"),
    "hypergradient": ("cg", "explicit", "last-layer"),
    "reward": ("priced", "published"),
    "bridge": ("gates", "reweighting"),
}
_NUMBERS = {"gate": float, "temperature": float, "epochs": int, "inner_steps": int, "cg_steps": int}


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the method.

    `budgets` are where decisions are judged, as shares of the way along the budget slider.
    `epochs` asks for exactly that many passes of the method proper, with no early stop.
    `gate` fixes every gate, in place of a Bridge. `inner_steps` is the paper's k.
    """

    method: str = "bi-dfcl"
    seed: int = 0
    device: str = "auto"
    epochs: int | None = None
    budgets: tuple[float, ...] = (0.15, 0.35, 0.6)
    learn_from: str | None = None
    hypergradient: str | None = None
    reward: str = "priced"
    bridge: str = "gates"
    gate: float | None = None
    temperature: float | None = None
    inner_steps: int = 5
    cg_steps: int = 50

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) is not None:
                require_choice(flag(name), value, choices)
        for name in ("epochs", "inner_steps", "cg_steps"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"{flag(name)} is {value}. Give 1 or more.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 to 2147483647.")
        if not self.budgets or not all(0 < share <= 1 for share in self.budgets):
            raise InputError("Give one or more training budgets, each a share above 0 and up to 1.")
        if self.gate is not None and not (0 <= self.gate <= 1 and self.bridge == "gates"):
            raise InputError(
                "A fixed --gate is from 0 to 1, and goes without --bridge reweighting."
            )
        if self.temperature is not None and not 0 < self.temperature < math.inf:
            raise InputError(f"--temperature is {self.temperature}. Give a number above 0.")

    def varied(self, entry: str) -> "Settings":
        """These settings for an entry such as 'bi-dfcl-ppl hypergradient=explicit gate=0.5'."""
        method, *options = entry.split() or [""]
        changes: dict[str, Any] = {}
        for option in options:
            name, _, value = option.partition("=")
            name = name.replace("-", "_")
            require_choice("option", name, (*CHOICES, *_NUMBERS, "budgets"))
            try:
                is_list, convert = name == "budgets", _NUMBERS.get(name, str)
                changes[name] = tuple(map(float, value.split("+"))) if is_list else convert(value)
            except ValueError:
                raise InputError(f"'{option}' in '{entry}' needs a number.") from None
        return replace(self, method=method, **changes)

    def chosen(self) -> list[str]:
        """The names of the settings that differ from their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]


def flag(name: str) -> str:
    return "--train-budget" if name == "budgets" else f"--{name.replace('_', '-')}"
