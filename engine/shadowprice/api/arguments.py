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


def roles_of(**columns: Unpack[RoleArguments]) -> Roles:
    if unknown := columns.keys() - RoleArguments.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    features = columns.get("features")
    if isinstance(features, str):
        features = [name for name in features.split(",") if name.strip()]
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
        features=None if features is None else tuple(features),
    )


def _by_label(amounts: Mapping[str, float] | None) -> dict[str, float]:
    return {str(label): float(amount) for label, amount in (amounts or {}).items()}
