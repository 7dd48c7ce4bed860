"""The options of the verbs that plan with an uplift run."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from shadowprice.errors import InputError
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.rules import Rule
from shadowprice.options.shared import (
    WithCurrentPolicy,
    WithDevice,
    WithEncoding,
    WithPeople,
    WithRay,
    WithRun,
    WritesTable,
)
from shadowprice.options.types import (
    ByLabel,
    FilePath,
    NonNegative,
    Positive,
    PositiveShare,
    Repeated,
    Share,
    Source,
)

RevenueBasis: TypeAlias = Literal["gross", "net"]


def _as_pairs(amounts: Mapping[str, float]) -> list[tuple[str, float]]:
    return list(amounts.items())


def _parsed(rules: Sequence[Rule | str]) -> tuple[Rule, ...]:
    return tuple(Rule.parse(rule) if isinstance(rule, str) else rule for rule in rules)


# How format 1 stores a scenario's prices.
_AS_PAIRS = PlainSerializer(_as_pairs)


class PlanTerms(Options):
    """All that shapes a plan beside its budget. A scenario stores them."""

    rules: Annotated[
        Repeated[str | Rule], AfterValidator(_parsed), Hint(metavar="TEXT", flag="--rule")
    ] = Field(
        default=(),
        description="Business rules: 'count of voucher <= 500', 'no offers where opt_out = yes'.",
    )
    arm_cost: Annotated[ByLabel[float], _AS_PAIRS, Hint(placeholder="As in the experiment")] = (
        Field(default={}, title="New price of", description="An offer's new price to us.")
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
    margin: Annotated[
        PositiveShare | None, Hint(is_percent=True, placeholder="No profit is shown")
    ] = Field(
        default=None,
        title="Margin, %",
        description="The share of a sale at full price that is profit.",
    )
    revenue_is: RevenueBasis | None = Field(
        default=None,
        description="With a margin: net revenue has the offer's cost taken off already.",
    )

    @model_validator(mode="after")
    def _check_margin(self) -> Self:
        if self.margin is not None and self.revenue_is is None:
            raise InputError(
                "Does revenue already have the offer's cost taken off? Say so with --revenue-is "
                "net, or else --revenue-is gross, so that the cost is subtracted exactly once."
            )
        return self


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
        description="In place of a budget: find the most profitable one. It needs a margin.",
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
    WithDevice,
    WithRay,
    WithEncoding,
):
    """Of `allocate`."""


class PredictOptions(WithPeople, WritesTable, WithDevice, WithRay, WithEncoding):
    """Of `predict`."""


class EvaluateOptions(WithRun):
    budget_per_head: Annotated[float, Hint(metavar="AMOUNT")] = Field(
        kw_only=False, description="The mean spend per customer."
    )


class ScenariosOptions(WithPeople, WithCurrentPolicy, WithEncoding):
    scenarios: Annotated[Repeated[FilePath], Hint(metavar="SCENARIO...", is_argument=True)] = Field(
        kw_only=False, description="The files of saved scenarios."
    )


class ResultsOptions(WithPeople, WithEncoding):
    sent: Source = Field(
        kw_only=False, title="The list", description="The list, as allocate wrote it."
    )
    outcomes: Source = Field(kw_only=False, description="Each person's id, revenue and cost.")
    out: FilePath | None = Field(
        default=None, description="Write a file to train the next round on."
    )
