"""The options of `design`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from shadowprice.errors import InputError
from shadowprice.names import label_key
from shadowprice.options.audience import AudienceOptions
from shadowprice.options.option import Hint
from shadowprice.options.shared import WithEncoding, WithSeed, WritesTable
from shadowprice.options.types import (
    ByLabel,
    Column,
    Columns,
    Count,
    Label,
    Positive,
    PositiveShare,
    Repeated,
    Share,
    Source,
)


class DesignOptions(WritesTable, AudienceOptions, WithSeed, WithEncoding):
    file: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False, title="People", description="Everyone who may be drawn: one row each."
    )
    control: Label = Field(description="The label for doing nothing.")
    offer: Repeated[Label] = Field(title="Offers", description="The label of an offer to test.")
    size: Count | None = Field(
        default=None, title="People to draw", description="How many to draw. By default, everyone."
    )
    detect: Positive | None = Field(
        default=None,
        title="Effect to detect",
        description="Or: draw enough to find this effect per customer, four times in five. With no "
        "baseline, rate or sd, it is in standard deviations.",
    )
    baseline: Column | None = Field(
        default=None,
        title="Past outcome column",
        description="The outcome over an earlier period as long as the test, to show its noise.",
    )
    rate: PositiveShare | None = Field(
        default=None, title="Usual rate", description="Or: the usual rate of a yes/no outcome."
    )
    sd: Positive | None = Field(
        default=None,
        title="Standard deviation",
        description="Or: the outcome's standard deviation between people.",
    )
    lower_is_better: bool = Field(
        default=False, description="The outcome is one to prevent, such as churn."
    )
    strata: Annotated[Columns, Hint(placeholder="None")] = Field(
        default=(), description="Give each offer its share within every group of these columns."
    )
    cluster: Column | None = Field(
        default=None,
        title="Cluster column",
        description="Draw the groups in this column whole: households, or stores.",
    )
    icc: Share | None = Field(
        default=None,
        title="Correlation within a cluster",
        description="The outcome's intra-cluster correlation. A baseline shows it.",
    )
    arm_cost: ByLabel[float] = Field(
        default={}, title="Price of", description="Each offer's price, or its mean cost."
    )
    arm_share: ByLabel[Positive] = Field(
        default={},
        title="Share of",
        description="Each offer's share, and the control's. By default they are equal.",
    )

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.size and self.detect:
            raise InputError("Give either --size or --detect, not both.")
        if sum(x is not None for x in (self.baseline, self.rate, self.sd)) > 1:
            raise InputError("Give only one of --baseline, --rate and --sd.")
        if self.rate == 1:
            raise InputError("--rate is 1, which leaves nothing to measure. Give a share below 1.")
        if self.icc is not None and not self.cluster:
            raise InputError("--icc goes with --cluster.")
        keys = [*map(label_key, self.labels)]
        if len(keys) < 2 or len(set(keys)) < len(keys) or not all(keys):
            raise InputError("Give a control and one or more offers, each with its own label.")
        return self

    @property
    def labels(self) -> list[str]:
        return [str(x).strip() for x in (self.control, *self.offer)]
