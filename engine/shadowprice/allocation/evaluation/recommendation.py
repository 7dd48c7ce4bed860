"""Should a plan ship? Only the experiment is asked, since the log may be confounded."""

from dataclasses import dataclass, field
from typing import Literal

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.notices import Notice

Call = Literal["ship", "test-first", "do-not-ship", "not-judged"]
Cause = Literal[
    "wins",
    "loses",
    "earns-nothing",
    "unclear",
    "unsure-to-pay",
    "doubted",
    "uncovered",
    "without-rows",
    "no-experiment",
    "provisional",
    "no-value",
    "no-prices",
]


@dataclass(frozen=True)
class Recommendation:
    """`gain` is over today's policy, in the column `current`, or else over the untargeted plan.

    `log_overlap` is the share of the plan's choices that the log made often enough to learn from.
    `notices` are the doubts about the plan and its run, and what the user said of the design.
    """

    call: Call
    cause: Cause
    revenue: str
    people: int
    current: str | None
    spend: Interval
    extra_revenue: Interval
    profit: Interval | None
    gain: Interval
    people_to_test: int | None
    log_overlap: float | None
    caveats: list[str]
    lower_is_better: bool = False
    counts_people: bool = False
    notices: list[Notice] = field(default_factory=list)


def call_of(gain: Interval, profit: Interval | None, is_doubted: bool) -> tuple[Call, Cause]:
    """To ship, a plan must make money and beat the alternative."""
    if profit is None:
        return "not-judged", "no-value"
    if is_doubted:
        return "test-first", "doubted"
    if gain.low is None or gain.high is None or profit.low is None or profit.high is None:
        return "test-first", "uncovered"
    if gain.high < 0 or profit.high <= 0:
        return "do-not-ship", "loses" if gain.high < 0 else "earns-nothing"
    if gain.low > 0 and profit.low > 0:
        return "ship", "wins"
    return "test-first", "unsure-to-pay" if gain.low > 0 else "unclear"
