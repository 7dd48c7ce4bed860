"""Should a plan ship? Only the experiment is asked, since the log may be confounded."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn.functional import one_hot

from shadowprice.allocation.interval import Interval
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.plans import Plan
from shadowprice.allocation.value import under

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
class Judgement:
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


def gain_over_today(planner: Planner, plan: Plan, today: Tensor, replayed: Tensor) -> Interval:
    """At equal spend: by lot, some of today's people move to the cheapest or the dearest offer."""
    valuer, cost = planner.valuer, planner.predictions.cost
    spend, todays, prices = plan.spend / len(cost), float(under(cost, today).mean()), cost.mean(0)
    anchor = prices.argmin() if spend < todays else prices.argmax()
    reach = float(prices[anchor]) - todays
    share = round(min(max((spend - todays) / reach, 0), 1), 9) if reach else 0
    own, rival = (
        one_hot(arm, len(prices)).double().lerp(one_hot(anchor, len(prices)).double(), share)
        for arm in (today, replayed)
    )
    measured = valuer.advantage(planner.replay(spend), rival, plan.shadow_price)
    shift = planner.shift_of(plan) - planner.shift_of_fixed(own, rival, plan.shadow_price)
    return planner.difference(measured, shift, plan.arm, own)
