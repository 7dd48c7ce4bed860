"""What the columns of an experiment and its log mean."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.shared import WithFeatures
from shadowprice.options.types import NO_COLUMN, ByLabel, Column, Columns, Label, Positive


class ColumnRoles(WithFeatures):
    """Cost is a column, a price for each offer, or else one person.

    A row's probability is a column, the planned share of its offer, or else the share seen.
    """

    treatment: Annotated[
        Column, Hint(guess="treatment|offer|arm|variant|coupon|campaign|promotion|group|segment")
    ] = Field(title="Offer column", description="The offer that each row got.")
    control: Label = Field(description="The offer that means doing nothing.")
    revenue: Annotated[
        Column,
        Hint(guess="revenue|sales|gmv|profit|spend|orders|outcome|conversion|purchase|visit"),
    ] = Field(
        title="Outcome column", description="The outcome to move: sales, orders, visits, churn."
    )
    cost: Annotated[Column | None, Hint(guess="cost")] = Field(
        default=None, title="Cost column", description="What each row cost."
    )
    arm_cost: ByLabel[float] = Field(
        default={},
        validation_alias="arm_costs",
        serialization_alias="arm_costs",
        title="Price of",
        description="Each offer's price, in place of a cost column.",
    )
    redeemed: Column | None = Field(
        default=None,
        title="Redeemed column",
        description="The price is paid only where this is yes, or above 0.",
    )
    id: Column | None = Field(
        default=None,
        title="Id column",
        description="The person's id, which comes back in the list. With none, one is guessed.",
    )
    time: Annotated[
        Column | None, Hint(guess="send_date|sent_on|sent_at|sent|timestamp|date|time")
    ] = Field(
        default=None,
        title="Send date column",
        description="The send date. It is never a feature, and other dates count back from it.",
    )
    propensity: Annotated[
        Column | None, Hint(guess="propensity|assignment_probability|probability")
    ] = Field(
        default=None,
        title="Probability column",
        description="Each row's probability of the offer that it got.",
    )
    cluster: Column | None = Field(
        default=None,
        title="Cluster column",
        description="Offers went to the whole groups in this column: households, or stores.",
    )
    strata: Annotated[Columns, Hint(placeholder="None")] = Field(
        default=(),
        description="The offers' probabilities differed between the groups of these columns.",
    )
    after: Annotated[Columns, Hint(placeholder="None")] = Field(
        default=(),
        title="Recorded after the offer",
        description="These columns were recorded after the offer, and so are never features.",
    )
    lower_is_better: bool = Field(
        default=False, description="The outcome is one to prevent, such as churn."
    )
    higher_is_better: bool = Field(
        default=False,
        description="The outcome is one to raise, although its name suggests otherwise.",
    )
    dose: bool = Field(
        default=False,
        title="Offers are amounts",
        description="The offer column holds amounts, such as discounts, with one smooth response.",
    )
    rising: bool = Field(
        default=False,
        title="More never does worse",
        description="With amounts: require each person's response to improve with the amount.",
    )
    outcomes: Annotated[Columns, Hint(placeholder="Such as unsubscribes or refunds")] = Field(
        default=(),
        title="Other outcomes",
        description="Other outcomes to estimate, such as refunds.",
    )
    source: Column | None = Field(
        default=None,
        title="Source column",
        description="Marks experiment and log rows in one file.",
    )
    arm_share: ByLabel[Positive] = Field(
        default={},
        validation_alias="arm_shares",
        serialization_alias="arm_shares",
        title="Planned share of",
        description="Each offer's planned share of the experiment, to check the sample ratio.",
    )

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if self.cost and self.arm_cost:
            raise InputError(
                "Give either a cost column (--cost) or a price for each offer (--arm-cost)."
            )
        if self.redeemed and not self.arm_cost:
            raise InputError("--redeemed goes with a price for each offer (--arm-cost).")
        if self.rising and not self.dose:
            raise InputError("--rising goes with --dose.")
        if self.lower_is_better and self.higher_is_better:
            raise InputError("Give either --lower-is-better or --higher-is-better, not both.")
        if self.propensity and self.arm_share:
            raise InputError("Give either --propensity or --arm-share, not both.")
        columns = self.columns()
        if self.redeemed and column_key(self.redeemed) == column_key(self.revenue or ""):
            del columns["redeemed"]
        if self.cluster and column_key(self.cluster) in {
            column_key(x) for x in (self.id, self.time) if x
        }:
            del columns["cluster"]
        require_distinct(columns)
        return self

    @property
    def counts_people(self) -> bool:
        """With no costs or prices, every offer costs 1, so a budget is a number of people."""
        return not (self.cost or self.arm_cost)

    @property
    def send_date(self) -> str | None:
        """`time`, unless it says that there is none."""
        return None if self.time == NO_COLUMN else self.time

    def columns(self) -> dict[str, str]:
        """The columns that have a role, and so are never features."""
        named = single_columns(self, ColumnRoles)
        taken = {column_key(column) for column in named.values()}
        others = [column for column in self.outcomes if column_key(column) not in taken]
        return named | {f"outcome {place}": column for place, column in enumerate(others, 2)}


def single_columns(options: Options, roles: type[Options]) -> dict[str, str]:
    """By role, the column that each `Column` option of `roles` names."""
    names = [x.name for x in roles.declared().values() if x.hint.kind == "column"]
    columns = {name: getattr(options, name) for name in names}
    return {name: column for name, column in columns.items() if column and column != NO_COLUMN}


def require_distinct(columns: Mapping[str, str]) -> None:
    """Refuse a column that has two roles."""
    taken: dict[str, str] = {}
    for role, column in columns.items():
        if (other := taken.setdefault(column_key(column), role)) != role:
            raise InputError(f"Column '{column}' is both the {other} and the {role}. Pick one.")
