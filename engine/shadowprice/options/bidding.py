"""The options of the bidding verbs."""

from typing import Annotated, Literal, Self, TypeAlias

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
    WithRun,
    WithSeed,
    WritesTable,
)
from shadowprice.options.types import (
    Column,
    Count,
    FilePath,
    Names,
    NonNegative,
    Positive,
    RunSource,
    Source,
)

Auction: TypeAlias = Literal["first-price", "second-price"]
BID_NAMES = "bid|bid_price|bid_amount|our_bid"


class WithAuction(Options):
    auction: Annotated[Auction | None, Hint(placeholder="Second price, unless in doubt")] = Field(
        default=None,
        title="Kind of auction",
        description="Whether the winner pays their own bid, or the next highest. By default, as "
        "in any run's log, and otherwise second-price.",
    )


class WithAuctions(WithAuction):
    file: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False, description="One row for each auction."
    )


class AuctionRoles(WithFeatures):
    user: Annotated[Column, Hint(guess="user|user_id|customer_id|uid")] = Field(
        default="user", title="User column", description="Who was bid for."
    )
    time: Annotated[Column, Hint(guess="time|timestamp|date")] = Field(
        default="time", title="Time column", description="A number, or a date and time."
    )
    price: Annotated[Column, Hint(guess="price|market_price")] = Field(
        default="price",
        title="Price column",
        description="The least bid that would have won. It may be blank for a loss.",
    )
    won: Annotated[Column, Hint(guess="won|win|shown")] = Field(
        default="won", title="Won column", description="Whether the auction was won: yes or no."
    )
    cost: Annotated[Column, Hint(guess="cost|paid|spend")] = Field(
        default="cost", title="Cost column", description="What was paid."
    )
    value: Annotated[Column, Hint(guess="value|revenue")] = Field(
        default="value", title="Value column", description="What was earned."
    )
    bid: Annotated[Column | None, Hint(guess=BID_NAMES)] = Field(
        default=None,
        title="Bid column",
        description="The log's own bid, which shows what wins where prices are not known.",
    )

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        require_distinct(self.columns())
        return self

    def columns(self) -> dict[str, str]:
        return single_columns(self, AuctionRoles)


class BidTrainOptions(
    WithAuctions, AuctionRoles, SavesRun, WithSeed, WithDevice, WithEncoding, WithProgress
):
    """Of `bid_train`."""


class BidScoreOptions(WithAuctions, WithRun, WritesTable, WithEncoding):
    budget: NonNegative = Field(
        kw_only=False,
        title="Budget for these requests",
        description="The whole spend on these requests.",
    )
    max_bid: Positive | None = Field(
        default=None, description="The highest bid. By default, twice the log's top price."
    )


class BidReplayOptions(WithAuctions, WritesTable, WithEncoding):
    budget: NonNegative = Field(kw_only=False, description="For each period.")
    value: Column | None = Field(
        default=None, description="Each auction's predicted value, such as pCTR."
    )
    run: RunSource | None = Field(
        default=None, description="In place of a value column: a run, to predict it."
    )
    price: Column | None = Field(default=None, description="The market price. By default, 'price'.")
    time: Column | None = Field(
        default=None, description="It orders the auctions; else the file does."
    )
    outcome: Column | None = Field(
        default=None, description="It is added up over the wins, such as clicks."
    )
    period: Count | None = Field(
        default=None, description="The auctions for each budget. By default, all."
    )
    threshold: Positive | None = Field(
        default=None, description="The value for cost to ask at first."
    )
    max_bid: Positive | None = Field(default=None, description="The highest bid.")
    whole_bids: bool = Field(default=False, description="Round bids down.")

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        if (self.run is None) == (self.value is None):
            raise InputError("Give either a column of predicted values (--value) or a run (--run).")
        return self


class SimulationSettings(WithSeed, WithAuction):
    users: int = Field(default=1_000, ge=1, le=10_000, description="The users in the market.")
    passes: int = Field(
        default=400, ge=1, le=100_000, description="Over the users, while learning."
    )
    methods: Names = Field(default=(), description="The bidders beside msbcb. By default, all.")


class BidSimulateOptions(SimulationSettings, SavesRun, WithProgress):
    dump: FilePath | None = Field(
        default=None, description="Write every sequence to this .npz file."
    )
