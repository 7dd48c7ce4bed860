"""What a user can choose about a conversion model."""

import math
from dataclasses import dataclass

from shadowprice.data.notices import require_choice
from shadowprice.data.roles import require_distinct
from shadowprice.errors import InputError

METHODS = ("dcmt", "click-only", "esmm", "ipw", "dr", "escm2-ipw", "escm2-dr")
_OTHER_NAMES = {"naive": "click-only", "escm2": "escm2-ipw"}


@dataclass(frozen=True)
class ConversionRoles:
    """`own` are columns of the user's own predicted conversion rates, to be audited."""

    click: str
    conversion: str
    id: str | None = None
    time: str | None = None
    features: tuple[str, ...] | None = None
    own: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_distinct(self.columns())

    def columns(self) -> dict[str, str]:
        named = {role: getattr(self, role) for role in ("click", "conversion", "id", "time")}
        named |= {f"prediction {place}": column for place, column in enumerate(self.own, 1)}
        return {role: column for role, column in named.items() if column}


@dataclass(frozen=True)
class ConversionSettings:
    """`regulariser` is DCMT's λ₁, and `clip` the least click rate that training weights by.

    Only the click tower sees the features in `hidden`.
    """

    method: str = "dcmt"
    seed: int = 0
    device: str = "auto"
    regulariser: float = 0.001
    clip: float | None = None
    hidden: tuple[str, ...] = ()
    calibrate: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", _OTHER_NAMES.get(self.method, self.method))
        require_choice("method", self.method, METHODS)
        if not 0 <= self.regulariser < math.inf:
            raise InputError(f"--regulariser is {self.regulariser}. Give 0 or more.")
        if self.clip is not None and not 0 < self.clip <= 0.5:
            raise InputError(f"--clip is {self.clip}. Give a rate above 0 and up to 0.5.")
