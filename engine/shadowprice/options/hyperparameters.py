"""The default method's constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    first_gate: float = 0.25
