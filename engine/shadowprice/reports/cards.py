"""A decision for a manager who knows no statistics."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.recommendation import Call, Recommendation
from shadowprice.errors import quoted
from shadowprice.offline_eval.decision import Decision
from shadowprice.planning.wording import Units, amount, counted, money, people, size_of
from shadowprice.runs.activity import SignOff

# How long the answer of a test stays of use: a year of weekly sends.
_CAMPAIGNS_AHEAD = 52
TOO_CLOSE = "Too close to call."
CALLS = {
    "ship": "Ship this plan.",
    "test-first": "Test it first.",
    "do-not-ship": "Do not ship it.",
    "not-judged": "No recommendation.",
}


@dataclass(frozen=True)
class Card:
    """`facts` are labelled sentences: the reason, any test, the gain and the risk.

    `about` says whose decision it is, and `picture` is the total that it turns on, by its title.
    `mix` counts the people who get each offer, and `decision` is a manager's own.
    """

    title: str
    advice: Call
    recommendation: str
    facts: dict[str, str]
    doubts: Sequence[str] = ()
    picture: tuple[str, Interval] | None = None
    about: str = ""
    mix: dict[str, int] = field(default_factory=dict)
    decision: SignOff | None = None

    @property
    def brief(self) -> str:
        return f"{self.recommendation} {self.facts['Reason']}"

    @property
    def text(self) -> str:
        facts = self.facts | ({"Checks": " ".join(self.doubts)} if self.doubts else {})
        return "\n".join([self.recommendation, *(f"{k}: {v}" for k, v in facts.items())])


def evaluation_card(title: str, decision: Decision, reward: str) -> Card:
    decision = decision.as_shown()
    live, best, test = decision.live, decision.best, decision.test

    def percent(value: float) -> str:
        """Or an amount, when today's value may be nothing."""
        return f"{value:+.3g}" if live.low <= 0 <= live.high else f"{value / abs(live.value):+.1%}"

    # The best supported choice leads, and not one whose estimate is high for want of data.
    leader = max(decision.candidates, key=lambda x: (not test and x.name == best, x.gain.low or 0))
    coldest = max(decision.candidates, key=lambda candidate: candidate.cold_start)
    gain = leader.gain
    accepted = percent(decision.tolerated)[1:]
    reasons = {
        "clear": "The log holds enough of what every candidate would show to settle this.",
        "blind": "The file does not show well enough how the candidates choose, so the log cannot "
        "stand in for them.",
        "cold-start": f"{coldest.cold_start:.0%} of what '{coldest.name}' would show was hardly "
        "ever shown before, so the log cannot say how people would respond.",
        "too-close": f"The log is too small to tell '{best}' from '{decision.rival}'.",
    }
    facts = {"Reason": reasons[decision.cause]}
    if test:
        facts["Test plan"] = (
            f"Run {quoted(test.policies)} side by side, on {test.requests_each:,} requests each. "
            f"At {decision.stakes.daily_requests:,.0f} requests a day, that takes "
            f"{counted(test.days, 'day')}, and finds a difference of {accepted} four times in five."
        )
        if test.days > 7 * _CAMPAIGNS_AHEAD:
            facts["Test plan"] += (
                " No test that long is worth its cost: tolerate a larger loss, or keep what runs."
            )
    facts["Expected gain"] = (
        f"'{leader.name}' changes {reward} by {percent(gain.estimate)} against today's "
        f"{amount(live.value)} a request; very likely between {percent(gain.low or 0)} and "
        f"{percent(gain.high or 0)}."
    )
    if test:
        worst = f"In a bad case, '{leader.name}' changes {reward} by {percent(gain.low or 0)}."
        if decision.risk > decision.tolerated:
            worst += f" The log cannot rule out that '{decision.rival}' is better than '{best}'."
        facts["Risk"] = f"{worst} You accept a loss of {accepted}."
    elif decision.risk:
        facts["Risk"] = (
            f"In a bad case, choosing '{best}' gives up {percent(decision.risk)[1:]} of today's "
            f"{reward} to '{decision.rival}'. You accept {accepted}."
        )
    else:
        facts["Risk"] = f"Even in a bad case, '{best}' beats every other choice."
    picture = f"Change in {reward} per request, under '{leader.name}'", gain
    if test:
        return Card(title, "test-first", "Run an A/B test first.", facts, picture=picture)
    if best == live.name:
        return Card(title, "do-not-ship", "Keep what runs today.", facts, picture=picture)
    return Card(title, "ship", f"Ship '{best}'.", facts, picture=picture)


def plan_card(title: str, plan: Recommendation, currency: str = "") -> Card:
    units = Units(plan.revenue, plan.lower_is_better, plan.counts_people)
    baseline = (
        f"today's policy ('{plan.current}')" if plan.current else "giving out offers at random"
    )
    alike = f"{baseline}, at the same {units.spend}"
    earned = "profit" if plan.profit else units.gain
    gain = plan.gain
    reasons = {
        "wins": f"In the experiment it makes a profit, and clearly beats {alike}.",
        "loses": f"In the experiment it clearly does worse than {alike}.",
        "earns-nothing": f"The experiment shows that it brings no {earned}.",
        "unclear": f"The experiment cannot tell it from {baseline}.",
        "unsure-to-pay": f"It beats {baseline}, but may bring no {earned}.",
        "doubted": "A check failed, so the experiment's figures may be biased.",
        "uncovered": "The experiment says too little about these people, or these offers.",
        "without-rows": "The run was exported without its experiment's rows, so nothing here is "
        "measured. Ask for an export with them.",
        "no-experiment": "The scores came with no experiment, so nothing here is measured.",
        "provisional": "The run learnt from a log alone. Whatever chose who got an offer may "
        "also explain what they did, so nothing here is measured.",
        "no-value": units.missing,
        "no-prices": units.missing,
    }
    if plan.extra_revenue.low == plan.extra_revenue.high == 0:
        reasons["earns-nothing"] = "It gives nobody an offer. Another budget may still pay."

    def moves(change: Interval) -> str:
        low, high = change.low or 0, change.high or 0
        if low < 0 < high:
            low, high = (-high, -low) if units.lower_is_better else (low, high)
            ends = f"between a fall of {amount(-low)} and a rise of {amount(high)}"
            return f"{units.moves(change.estimate)}; very likely {ends}"
        return f"{units.moves(change.estimate)}; {span(size_of(change))}"

    def result(profit: float) -> str:
        return f"a {'loss' if profit < 0 else 'profit'} of {money(abs(profit), currency)}"

    spent = money(plan.spend.estimate, "" if units.counts_people else currency)
    action = f"Giving an offer to {spent} of" if units.counts_people else f"Spending {spent} on"
    expected = [f"{action} {people(plan.people)} {moves(plan.extra_revenue)}."]
    if profit := plan.profit:
        ends = span(size_of(profit), partial(money, currency=currency))
        if (profit.low or 0) < 0 < (profit.high or 0):
            ends = f"very likely between {result(profit.low or 0)} and {result(profit.high or 0)}"
        expected.append(f"It makes {result(profit.estimate)}; {ends}.")
    expected.append(f"Against {alike}, it {moves(gain)}.")
    risk = "It cannot be measured."
    if gain.low is not None and (least := (profit or plan.extra_revenue).low) is not None:
        worst = f"makes {result(least)}" if profit else units.moves(least)
        risk = f"In a bad case it {worst}, and against {baseline} it {units.moves(gain.low)}."
    facts = {"Reason": " ".join([reasons[plan.cause], *plan.caveats])}
    calls = {**CALLS}
    if each := plan.people_to_test:
        rounds = math.ceil(2 * each / plan.people)
        is_about_profit = plan.cause == "unsure-to-pay"
        other = "no offer" if is_about_profit else baseline
        length = f"{counted(rounds, 'campaign')} of this size"
        facts["Test plan"] = (
            f"Choose at random {people(each)} for this plan and {each:,} for {other}. That takes "
            f"{length}, and settles it four times in five."
        )
        if not _is_worth_testing(profit if is_about_profit and profit else gain, rounds):
            calls["test-first"] = TOO_CLOSE
            facts["Test plan"] = (
                f"No test is worth its cost. It would take {length}, and lose more meanwhile than "
                f"its answer could win back within {_CAMPAIGNS_AHEAD} campaigns."
            )
    facts |= {"Expected gain": " ".join(expected), "Risk": risk}
    if plan.log_overlap is not None:
        facts["The log"] = (
            f"Past campaigns tried {plan.log_overlap:.0%} of these choices on similar people. They "
            "were not random, so they count for nothing in this recommendation."
        )
    title_of_profit = f"Profit, in {currency}" if currency else "Profit"
    picture = (title_of_profit, profit) if profit else (units.gain_title, plan.extra_revenue)
    doubts = [notice.text for notice in plan.notices]
    return Card(title, plan.call, calls[plan.call], facts, doubts, picture)


def _is_worth_testing(in_doubt: Interval, rounds: int) -> bool:
    """Half of a test gets the choice that looks worse; afterwards, a wrong guess is put right."""
    lead = abs(in_doubt.estimate)
    error = ((in_doubt.high or 0) - (in_doubt.low or 0)) / 4
    if not error:
        return False
    z, normal = lead / error, NormalDist()
    worth_of_knowing = error * (normal.pdf(z) - z * normal.cdf(-z))
    return (_CAMPAIGNS_AHEAD - rounds) * worth_of_knowing > rounds * lead / 2


def span(interval: Interval, spelt: Callable[[float], str] = amount) -> str:
    if interval.low is None or interval.high is None:
        return "no range is claimed"
    return f"very likely between {spelt(interval.low)} and {spelt(interval.high)}"
