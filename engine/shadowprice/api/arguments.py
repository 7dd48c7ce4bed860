"""The keyword arguments that several verbs share. They are named as the commands' options are."""

from collections.abc import Mapping, Sequence
from typing import Required, TypedDict, Unpack

from shadowprice.data.roles import Roles


class RoleArguments(TypedDict, total=False):
    treatment: Required[str]
    control: Required[str | float]
    revenue: Required[str]
    cost: str | None
    arm_cost: Mapping[str, float] | None
    redeemed: str | None
    id: str | None
    time: str | None
    features: Sequence[str] | None
    propensity: str | None
    arm_share: Mapping[str, float] | None
    source: str | None
    outcomes: Sequence[str] | None


def roles_of(**columns: Unpack[RoleArguments]) -> Roles:
    if unknown := columns.keys() - RoleArguments.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    return Roles(
        treatment=columns["treatment"],
        control=str(columns["control"]),
        revenue=columns["revenue"],
        cost=columns.get("cost"),
        arm_costs=_by_label(columns.get("arm_cost")),
        redeemed=columns.get("redeemed"),
        id=columns.get("id"),
        time=columns.get("time"),
        propensity=columns.get("propensity"),
        arm_shares=_by_label(columns.get("arm_share")),
        features=names_of(columns.get("features")),
        source=columns.get("source"),
        outcomes=names_of(columns.get("outcomes")) or (),
    )


def names_of(names: Sequence[str] | None) -> tuple[str, ...] | None:
    """From a list, or from one text with commas."""
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(",") if name.strip())
    return None if names is None else tuple(names)


def _by_label(amounts: Mapping[str, float] | None) -> dict[str, float]:
    return {str(label): float(amount) for label, amount in (amounts or {}).items()}
