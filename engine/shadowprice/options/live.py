"""The options of the verbs that decide live."""

import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from shadowprice.options.audience import AudienceOptions
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.planning import PlanTerms
from shadowprice.options.shared import WithEncoding, WithPeople
from shadowprice.options.types import Count, Destination, FilePath, NonNegative


def _through_the_day(given: Any) -> Any:
    """A date alone means its end."""
    is_date = isinstance(given, datetime.date) and not isinstance(given, datetime.datetime)
    if is_date or (isinstance(given, str) and len(given) == 10 and given.count("-") == 2):
        return f"{given}T23:59:59"
    return given


def _in_utc(time: datetime.datetime) -> datetime.datetime:
    return time.astimezone(datetime.UTC) if time.tzinfo else time.replace(tzinfo=datetime.UTC)


Time = Annotated[datetime.datetime, BeforeValidator(_through_the_day), AfterValidator(_in_utc)]


class Traffic(Options):
    expect: Annotated[Count | None, Hint(placeholder="As many as in the audience")] = Field(
        default=None,
        title="People expected",
        description="The number of people expected in all. By default, the sample's.",
    )
    until: Annotated[Time | None, Hint(metavar="TIME", placeholder="No end")] = Field(
        default=None,
        title="Last day",
        description="When the campaign ends, as in 2027-03-31 or 2027-03-31T18:00+01:00. With no "
        "zone it is UTC. The budget is then spread over the time, and not over the people.",
    )


class PolicyOptions(WithPeople, Traffic, PlanTerms, AudienceOptions, WithEncoding):
    budget: NonNegative = Field(kw_only=False, description="The whole spend on all who come.")
    out: FilePath | None = Field(default=None, description="The policy's file.")


class WithPolicy(Options):
    policy: Annotated[FilePath, Hint(is_argument=True, metavar="POLICY")] = Field(
        kw_only=False, description="A policy's file."
    )


class ServeOptions(WithPolicy):
    port: int = Field(default=8000, ge=1, le=65535, description="The port to listen on.")
    address: Annotated[str, Hint(metavar="IP")] = Field(
        default="127.0.0.1", description="Where to listen. Any other needs SHADOWPRICE_TOKEN."
    )
    ledger: Annotated[Destination | None, Hint(metavar="FILE_OR_URL")] = Field(
        default=None,
        description="The campaign's record: a file, or PostgreSQL's address. By default, the "
        "policy's name with .ledger.",
    )
