"""The options of `ope`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from shadowprice.errors import InputError
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.roles import require_distinct, single_columns
from shadowprice.options.shared import (
    SavesRun,
    WithDevice,
    WithEncoding,
    WithFeatures,
    WithProgress,
    WithSeed,
)
from shadowprice.options.types import (
    Column,
    Columns,
    Label,
    Positive,
    PositiveShare,
    Repeated,
    Source,
)

PROPENSITY_NAMES = "propensity|propensity_score|pscore|logging_probability"
USER_NAMES = "user_id|userid|customer_id|visitor_id"
TIME_NAMES = "time|timestamp|date|datetime|day|ts|event_time|request_time|logged_at|created_at"
CLIP = 20.0


class RequestRoles(WithFeatures):
    """A long table names each row's `policy`; a wide one has a column of `choices` for each."""

    logged: Annotated[Label, Hint(guess="live|logged|log|production|prod|current|control")] = Field(
        title="Live policy", description="The policy that ran: its label, or its column of choices."
    )
    request: Annotated[Column | None, Hint(guess="request_id|request|id")] = Field(
        default=None, title="Request column", description="The request's id."
    )
    policy: Annotated[Column | None, Hint(guess="policy|ranker|model")] = Field(
        default=None, title="Policy column", description="The policy's name."
    )
    reward: Annotated[Column, Hint(guess="click|reward|clicked|conversion|revenue")] = Field(
        title="Reward column",
        description="The outcome. It is filled on the logged policy's rows only.",
    )
    choices: Columns = Field(
        default=(),
        title="Each policy's column",
        description="With one row for each request: each policy's column of items.",
    )
    user: Annotated[Column | None, Hint(guess=USER_NAMES)] = Field(
        default=None,
        title="User column",
        description="One user's requests are not independent, so splits and intervals go by it.",
    )
    time: Column | None = Field(
        default=None,
        title="Time column",
        description="It gives the daily traffic. By default, a column of dates that is named so.",
    )
    propensity: Annotated[Column | None, Hint(guess=PROPENSITY_NAMES)] = Field(
        default=None,
        title="Propensity column",
        description="The live policy's probability of showing the row's item.",
    )

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if not (self.logged or self.reward):  # A ledger knows its own.
            return self
        if bool(self.policy) == bool(self.choices) or (self.policy and not self.request):
            raise InputError(
                "Give either --request and --policy, for one row for each request and policy, or "
                "--choices, for one row for each request."
            )
        require_distinct(self.columns())
        return self

    def columns(self) -> dict[str, str]:
        return single_columns(self, RequestRoles)


class Stakes(Options):
    """They decide between trusting a log and running an A/B test."""

    tolerance: Annotated[PositiveShare, Hint(is_percent=True)] = Field(
        default=0.05,
        title="Loss you can accept, %",
        description="The loss that can be borne, as a part of the live policy's value.",
    )
    ceiling: float | None = Field(
        default=None,
        title="Reward ceiling",
        description="The most that an impression earns on average.",
    )
    daily_requests: Positive | None = Field(
        default=None, title="Requests a day", description="The traffic for an A/B test."
    )


class OfflineSettings(WithSeed, WithDevice):
    clip: float = Field(default=CLIP, ge=1, allow_inf_nan=True, description="The largest weight.")
    controls: bool = Field(
        default=False, description="Add the unweighted and the per-candidate reward models."
    )


class OpeOptions(RequestRoles, Stakes, SavesRun, OfflineSettings, WithEncoding, WithProgress):
    file: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False,
        description="One row for each request and policy, or for each request; or a ledger.",
    )
    logged: Label | None = Field(  # type: ignore[assignment]
        default=None, description="The policy that ran: its label, or its column of choices."
    )
    reward: Column | None = Field(  # type: ignore[assignment]
        default=None, description="The outcome. It is filled on the logged policy's rows only."
    )
    candidates: Annotated[Repeated[str], Hint(flag="--candidate", metavar="POLICY|OFFER")] = Field(
        default=(), description="For a ledger: a policy's file, or an offer for everyone."
    )
    items: Source | None = Field(
        default=None,
        title="Item table",
        description="With columns of choices: the items' features.",
    )
    item: Column | None = Field(default=None, description="The id in the table of items.")
    ignore_propensities: bool = Field(
        default=False, description="Weight by the classifier, even if propensities were logged."
    )

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        if self.items is not None and not self.choices:
            raise InputError("--items goes with --choices. A long file holds its items' features.")
        return self
