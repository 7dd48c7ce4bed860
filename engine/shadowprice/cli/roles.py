"""The options that say what an experiment's columns mean, for every command that learns."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from shadowprice.cli.options import by_label


def _columns(
    *,
    treatment: Annotated[str, Option(metavar="COL", help="The offer that each row got.")],
    control: Annotated[str, Option(metavar="LABEL", help="The offer that means doing nothing.")],
    revenue: Annotated[str, Option(metavar="COL", help="The outcome to raise.")],
    cost: Annotated[str | None, Option(metavar="COL", help="What each row cost.")] = None,
    arm_cost: Annotated[
        list[str] | None,
        Option(metavar="LABEL=AMOUNT", help="An offer's price, in place of --cost. Repeat it."),
    ] = None,
    redeemed: Annotated[
        str | None, Option(metavar="COL", help="Pay the price only where this is yes or above 0.")
    ] = None,
    id: Annotated[str | None, Option(metavar="COL", help="The person's id.")] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="The send date; never a feature.")
    ] = None,
    features: Annotated[
        str | None, Option(metavar="A,B,C", help="By default, every usable column.")
    ] = None,
    propensity: Annotated[
        str | None, Option(metavar="COL", help="Each row's chance of the offer that it got.")
    ] = None,
    arm_share: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=SHARE", help="An offer's planned share of the experiment. Repeat it."
        ),
    ] = None,
    source: Annotated[
        str | None, Option(metavar="COL", help="Marks experiment and log rows in one file.")
    ] = None,
    outcomes: Annotated[
        str | None, Option(metavar="A,B", help="Other outcomes to estimate, such as refunds.")
    ] = None,
) -> dict[str, Any]:
    return {
        "source": source,
        "outcomes": outcomes,
        "treatment": treatment,
        "control": control,
        "revenue": revenue,
        "cost": cost,
        "arm_cost": by_label("--arm-cost", arm_cost, float, "'voucher=2.50'"),
        "redeemed": redeemed,
        "id": id,
        "time": time,
        "features": features,
        "propensity": propensity,
        "arm_share": by_label("--arm-share", arm_share, float, "'voucher=0.5'"),
    }


def with_roles(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `columns` parameter with the options above."""
    shared = inspect.signature(_columns).parameters

    @wraps(command)
    def wrapped(**options: Any) -> None:
        columns = _columns(**{name: options.pop(name) for name in shared})
        command(columns=columns, **options)

    parameters = [
        each
        for name, own in inspect.signature(command).parameters.items()
        for each in (shared.values() if name == "columns" else [own])
    ]
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapped
