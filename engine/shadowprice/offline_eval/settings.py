"""What a user can choose about an offline evaluation."""

import math
from dataclasses import dataclass

from shadowprice.data.roles import require_distinct
from shadowprice.errors import InputError


@dataclass(frozen=True)
class RequestRoles:
    """A long table names each row's `policy`; a wide one has a column of `choices` for each.

    `logged` is the live policy's label, or its column of choices. `propensity` is the chance that
    the live policy shows a row's item. One `user`'s requests are not independent.
    """

    logged: str
    reward: str
    request: str | None = None
    policy: str | None = None
    choices: tuple[str, ...] = ()
    user: str | None = None
    time: str | None = None
    propensity: str | None = None
    features: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if bool(self.policy) == bool(self.choices) or (self.policy and not self.request):
            raise InputError(
                "Give either --request and --policy, for one row for each request and policy, or "
                "--choices, for one row for each request."
            )
        require_distinct(self.columns())

    def columns(self) -> dict[str, str]:
        roles = ("request", "policy", "reward", "user", "time", "propensity")
        return {role: column for role in roles if (column := getattr(self, role))}


@dataclass(frozen=True)
class Stakes:
    """`tolerance` is the loss that can be borne, as a share of the live policy's value.

    `ceiling` is the most that any impression could earn on average. None takes a default.
    """

    tolerance: float = 0.05
    ceiling: float | None = None
    daily_requests: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.tolerance <= 1:
            raise InputError(f"The tolerance is {self.tolerance}. Give a share, such as 0.05.")
        if self.ceiling is not None and not math.isfinite(self.ceiling):
            raise InputError(f"The ceiling is {self.ceiling}. Give a finite reward.")
        if self.daily_requests is not None and not 0 < self.daily_requests < math.inf:
            raise InputError(f"Daily traffic is {self.daily_requests}. Give a number above 0.")
