"""The options of `programme`, and the keys of a programme's file."""

import datetime
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.audience import AudienceOptions, WithKeep
from shadowprice.options.model import OptionError, Options
from shadowprice.options.option import Hint
from shadowprice.options.planning import MarginOptions, PlanTerms
from shadowprice.options.shared import WithDevice, WithEncoding, WritesTable
from shadowprice.options.types import Count, FilePath, NonNegative, Source, Sources

MAX_CAMPAIGNS = 16
_MAX_BYTES = 10**6


class CampaignTerms(MarginOptions, PlanTerms):
    """A `[[campaign]]`. With a period, its `budget` and `floor` are for the whole period."""

    name: str = Field(min_length=1)
    run: str
    budget: NonNegative | None = None
    floor: NonNegative = 0

    @model_validator(mode="after")
    def _check_campaign(self) -> Self:
        for option in PlanTerms.among(self).chosen():
            if option.name in ("explore", "send", "cluster", "reserve"):
                raise InputError(f"A campaign in a programme cannot have '{option.name}'.")
        if self.budget is not None and self.floor > self.budget:
            raise InputError(f"The floor of '{self.name}' is above its budget.")
        return self


class Period(Options):
    """An offer may still be redeemed for `redemption_days` after its send."""

    start: datetime.date
    sends: Count
    every_days: Count = 7
    redemption_days: int = Field(default=0, ge=0)

    def place_of(self, day: datetime.date) -> int:
        """Of the send that this day belongs to, from 0."""
        return (day - self.start).days // self.every_days

    def start_of(self, place: int) -> datetime.date:
        return self.start + datetime.timedelta(place * self.every_days)


class ContactCap(Options):
    """Nobody gets more than so many `offers` in any span of so many `days`."""

    offers: Count
    days: Count


class ProgrammeTerms(BaseModel, frozen=True):
    """What a programme's file says. Its runs' paths are relative to `path`'s folder."""

    path: Path
    budget: float
    max_offers_per_person: int
    holdout: float
    period: Period | None
    cap: ContactCap | None
    campaigns: tuple[CampaignTerms, ...]

    @classmethod
    def read(cls, path: Path) -> "ProgrammeTerms":
        try:
            if path.stat().st_size > _MAX_BYTES:
                raise InputError("It is too large to be a programme.")
            keys = tomllib.loads(path.read_text("utf-8-sig"))
            campaigns, period, cap = (keys.pop(x, None) for x in ("campaign", "period", "cap"))
            if not (isinstance(campaigns, list) and 0 < len(campaigns) <= MAX_CAMPAIGNS):
                raise InputError(f"Give 1 to {MAX_CAMPAIGNS} tables headed [[campaign]].")
            terms = cls(
                path=path,
                **_table(_Whole, keys, "the top").keywords(),
                period=None if period is None else _table(Period, period, "[period]"),
                cap=None if cap is None else _table(ContactCap, cap, "[cap]"),
                campaigns=tuple(
                    _table(CampaignTerms, x, f"campaign {n}") for n, x in enumerate(campaigns, 1)
                ),
            )
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{path.name} cannot be read: {cause}") from error
        if len({label_key(name) for name in terms.names}) < len(terms.names):
            raise InputError(
                f"{path.name}: give each campaign its own name: {quoted(terms.names)}."
            )
        return terms

    @property
    def names(self) -> list[str]:
        return [campaign.name for campaign in self.campaigns]

    @property
    def is_standing(self) -> bool:
        """Whether one send bears on the next, so that each must be recorded."""
        return bool(self.period or self.cap or self.holdout)

    def run_path(self, campaign: CampaignTerms) -> Path:
        return self.path.parent / Path(campaign.run).expanduser()

    def send_of(self, day: datetime.date) -> datetime.date:
        """The first day of the send that this day belongs to."""
        return self.period.start_of(self.period.place_of(day)) if self.period else day


class _Whole(Options):
    budget: NonNegative
    max_offers_per_person: Count = 1
    holdout: float = Field(default=0, ge=0, le=0.5)


def _table(model: type[Options], keys: Any, place: str) -> Any:
    if not isinstance(keys, dict):
        raise InputError(f"{place} must be a table of keys.")
    try:
        return model(**keys)
    except OptionError as error:
        key = error.flag.strip("-`").replace("-", "_")
        raise InputError(f"in {place}, '{key}' {error.problem}") from error
    except InputError as error:
        raise InputError(f"in {place}: {error}") from error


class ProgrammeOptions(WritesTable, AudienceOptions, WithKeep, WithDevice, WithEncoding):
    file: Annotated[FilePath, Hint(metavar="FILE.toml", is_argument=True)] = Field(
        kw_only=False, description="The programme: its budget, caps and campaigns."
    )
    people: Annotated[Source, Hint(metavar="AUDIENCE", is_argument=True)] = Field(
        kw_only=False, description="One row for each person, with the features of every run."
    )
    history: Sources = Field(
        default=(),
        description="Earlier lists, each row with its `date` and, once known, its realised `cost`.",
    )
    outcomes: Source | None = Field(
        default=None,
        description="For earlier sends: everyone's id, the send's `date`, and the runs' outcomes.",
    )
    date: Annotated[datetime.date | None, Hint(metavar="YYYY-MM-DD")] = Field(
        default=None, description="The day of this send. By default, today."
    )
    preview: bool = Field(default=False, description="Plan the send, but do not record it as made.")
    again: bool = Field(
        default=False, description="Write the list of a send that was made already, unchanged."
    )
