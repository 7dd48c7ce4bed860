"""The options of the verbs that plan with an uplift run."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions, WithKeep, WithKey
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.rules import Rule
from shadowprice.options.shared import (
    ReplacesTable,
    WithCurrentPolicy,
    WithDevice,
    WithEncoding,
    WithPeople,
    WithRay,
    WritesTable,
)
from shadowprice.options.types import (
    Amounts,
    ByLabel,
    Column,
    Destination,
    FilePath,
    NonNegative,
    Positive,
    Repeated,
    Share,
    Source,
)

RevenueBasis: TypeAlias = Literal["gross", "net"]
# The label that draws a slice as 0.2.0 did.
OLD_SEND = "saved by 0.2.0"


def _as_pairs(amounts: Mapping[str, float | str]) -> list[tuple[str, float | str]]:
    return list(amounts.items())


def _parsed(rules: Sequence[Rule | str]) -> tuple[Rule, ...]:
    return tuple(Rule.parse(rule) if isinstance(rule, str) else rule for rule in rules)


# How format 1 stores a scenario's prices.
_AS_PAIRS = PlainSerializer(_as_pairs)


class WithDoses(Options):
    doses: Annotated[Amounts, Hint(placeholder="Those that were tested")] = Field(
        default=(),
        title="Amounts to choose from",
        description="For a run on amounts: those to use, which may lie between the tested ones.",
    )


class PlanTerms(WithDoses):
    """All that shapes a plan beside its budget. A scenario stores them."""

    rules: Annotated[
        Repeated[str | Rule], AfterValidator(_parsed), Hint(metavar="TEXT", flag="--rule")
    ] = Field(
        default=(),
        description="Business rules: 'count of voucher <= 500', 'no offers where opt_out = yes'.",
    )
    arm_cost: Annotated[ByLabel[float], _AS_PAIRS, Hint(placeholder="Unchanged")] = Field(
        default={}, title="New price of", description="An offer's new price to us."
    )
    cost_column: Annotated[ByLabel[str], _AS_PAIRS, Hint(metavar="LABEL=COL")] = Field(
        default={},
        title="Price column of",
        description="The audience's column that holds an offer's price for each person.",
    )
    extra_cost: Annotated[ByLabel[float], _AS_PAIRS, Hint(placeholder="0")] = Field(
        default={},
        title="Added cost a person for",
        description="A cost that is added for each person who gets the offer.",
    )
    cost_share: Annotated[
        ByLabel[NonNegative], _AS_PAIRS, Hint(placeholder="100", is_percent=True)
    ] = Field(
        default={},
        title="Percent that we pay of",
        description="The part of an offer's cost that we pay.",
    )
    explore: Annotated[Share, Hint(is_percent=True)] = Field(
        default=0.0,
        title="Share to randomise, %",
        description="The share of people who get an offer at random, to learn from.",
    )
    send: Annotated[str, Hint(metavar="LABEL")] = Field(
        default="",
        title="Label of this send",
        description="Such as the week. Each label draws its own slice of the same people.",
    )
    cluster: Column | None = Field(
        default=None,
        title="One offer for each",
        description="Give one offer to each group in this column: a household, or a store.",
    )
    reserve: Annotated[Share | None, Hint(is_percent=True, placeholder="Automatic")] = Field(
        default=None,
        title="Budget to hold back, %",
        description="The share of the budget to hold back, in case offers cost more than "
        "predicted. By default the experiment sets it, and fixed prices need none.",
    )

    @model_validator(mode="after")
    def _check_reserve(self) -> Self:
        if self.reserve == 1:
            raise InputError("A reserve of 100% leaves nothing to spend. Hold back less.")
        return self

    @property
    def parsed_rules(self) -> tuple[Rule, ...]:
        return _parsed(self.rules)


class MarginOptions(Options):
    """What they must hold depends on the run's outcome, so `Margin.of` checks the rest."""

    value: Annotated[Positive | None, Hint(metavar="AMOUNT")] = Field(
        default=None,
        title="Value of one unit",
        description="What one unit of the outcome, such as a purchase, is worth in money.",
    )
    margin: Annotated[Positive | None, Hint(metavar="SHARE", is_percent=True)] = Field(
        default=None,
        title="Margin, %",
        description="The share, up to 1, of a sale at full price or of the value that is profit.",
    )
    revenue_is: RevenueBasis | None = Field(
        default=None,
        description="Net revenue has the offer's cost taken off already. With a value, it is "
        "gross unless you say so.",
    )


class BudgetOrGoal(WithPeople):
    budget: float | None = Field(
        default=None, kw_only=False, description="The whole spend on these people."
    )
    average_return: NonNegative | None = Field(
        default=None,
        title="The most I can spend at an average return of",
        description="In place of a budget: the return to keep on all spend.",
    )
    marginal_return: NonNegative | None = Field(
        default=None,
        title="The most I can spend while the last unit returns",
        description="In place of a budget: the return to keep on the last unit spent.",
    )
    revenue_goal: NonNegative | None = Field(
        default=None,
        title="The budget for extra revenue of",
        description="In place of a budget: the extra revenue to reach.",
    )
    most_profit: bool = Field(
        default=False,
        title="The most profitable budget",
        description="In place of a budget: the most profitable one. It needs a value or a margin.",
    )

    @model_validator(mode="after")
    def _check_goal(self) -> Self:
        amounts = self.budget, self.revenue_goal, self.average_return, self.marginal_return
        if sum(amount is not None for amount in amounts) + self.most_profit != 1:
            raise InputError(
                "Give exactly one of --budget, --revenue-goal, --average-return, --marginal-return "
                "and --most-profit."
            )
        return self


class SliceSize(Options):
    detect: Positive | None = Field(
        default=None,
        description="Or: randomise enough people to find this effect per customer.",
    )


class AllocateOptions(
    BudgetOrGoal,
    WritesTable,
    MarginOptions,
    PlanTerms,
    SliceSize,
    AudienceOptions,
    WithKeep,
    WithDevice,
    WithRay,
    WithEncoding,
):
    """Of `allocate`."""


class PredictOptions(
    WithPeople, WritesTable, WithDoses, WithKey, WithKeep, WithDevice, WithRay, WithEncoding
):
    """Of `predict`."""


class ScenariosOptions(WithPeople, WithCurrentPolicy, AudienceOptions, WithEncoding):
    scenarios: Annotated[Repeated[FilePath], Hint(metavar="SCENARIO...", is_argument=True)] = Field(
        kw_only=False, description="The files of saved scenarios."
    )


class ResultsOptions(WithPeople, AudienceOptions, ReplacesTable, WithEncoding):
    sent: Source | None = Field(
        default=None,
        kw_only=False,
        title="The list",
        description="The list, as allocate wrote it. A ledger, as the audience, holds its own.",
    )
    outcomes: Source | None = Field(
        default=None, kw_only=False, description="Each person's id, revenue and cost."
    )
    scenario: FilePath | None = Field(
        default=None,
        description="The saved plan, to say what a list with rules and no slice had promised.",
    )
    out: Destination | None = Field(
        default=None, description="Write a file to train the next round on."
    )
