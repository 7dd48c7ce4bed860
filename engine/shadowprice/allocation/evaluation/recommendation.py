"""Should a plan ship? Only the experiment is asked, since the log may be confounded."""

from dataclasses import dataclass
from typing import Literal

from shadowprice.allocation.evaluation.interval import Interval

Call = Literal["ship", "test-first", "do-not-ship"]
Cause = Literal[
    "wins",
    "loses",
    "earns-nothing",
    "unclear",
    "unsure-to-pay",
    "doubted",
    "uncovered",
    "without-rows",
]


@dataclass(frozen=True)
class Recommendation:
    """`gain` is over today's policy, in the column `current`, or else over the untargeted plan.

    `log_overlap` is the share of the plan's choices that the log made often enough to learn from.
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


def call_of(gain: Interval, earnings: Interval, is_doubted: bool) -> tuple[Call, Cause]:
    """`earnings` is profit where a margin is known, and else extra revenue."""
    if is_doubted:
        return "test-first", "doubted"
    if gain.low is None or gain.high is None or earnings.low is None or earnings.high is None:
        return "test-first", "uncovered"
    if gain.high < 0 or earnings.high <= 0:
        return "do-not-ship", "loses" if gain.high < 0 else "earns-nothing"
    if gain.low > 0 and earnings.low > 0:
        return "ship", "wins"
    return "test-first", "unsure-to-pay" if gain.low > 0 else "unclear"
