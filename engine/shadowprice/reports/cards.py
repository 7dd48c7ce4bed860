"""A decision for a manager who knows no statistics."""

import math
from dataclasses import dataclass

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.recommendation import Call, Recommendation
from shadowprice.errors import quoted
from shadowprice.offline_eval.decision import Decision
from shadowprice.planning.wording import Units, amount, counted, people, size_of


@dataclass(frozen=True)
class Card:
    """`facts` are labelled sentences: the gain, the risk, the reason and any test."""

    title: str
    advice: Call
    recommendation: str
    facts: dict[str, str]

    @property
    def brief(self) -> str:
        return f"{self.recommendation} {self.facts['Reason']}"

    @property
    def text(self) -> str:
        return "\n".join([self.recommendation, *(f"{k}: {v}" for k, v in self.facts.items())])


def evaluation_card(title: str, decision: Decision, reward: str) -> Card:
    live, best, test = decision.live, decision.best, decision.test

    def percent(value: float) -> str:
        """Or an amount, when today's value may be nothing."""
        return f"{value:+.3g}" if live.low <= 0 <= live.high else f"{value / abs(live.value):+.1%}"

    leader = max(decision.candidates, key=lambda candidate: candidate.value)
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
    facts = {
        "Expected gain": f"'{leader.name}' changes {reward} by {percent(gain.estimate)} against "
        f"today's {amount(live.value)} a request; very likely between {percent(gain.low or 0)} "
        f"and {percent(gain.high or 0)}.",
        "Risk": f"At worst, choosing '{best}' gives up {percent(decision.risk)[1:]} of today's "
        f"{reward} to '{decision.rival}'. You accept {accepted}."
        if decision.risk
        else f"Even at worst, '{best}' beats every other choice.",
        "Reason": reasons[decision.cause],
    }
    if test:
        facts["Test plan"] = (
            f"Run {quoted(test.policies)} side by side, on {test.requests_each:,} requests each. "
            f"At {decision.stakes.daily_requests:,.0f} requests a day, that takes "
            f"{counted(test.days, 'day')}, and finds a difference of {accepted} four times in five."
        )
        return Card(title, "test-first", "Run an A/B test first.", facts)
    if best == live.name:
        return Card(title, "do-not-ship", "Keep what runs today.", facts)
    return Card(title, "ship", f"Ship '{best}'.", facts)


def plan_card(title: str, plan: Recommendation) -> Card:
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
        "doubted": "The experiment failed a check, and may be biased.",
        "uncovered": "The experiment held almost nobody like many of these people.",
        "without-rows": "The run was exported without its experiment's rows, so nothing here is "
        "measured. Ask for an export with them.",
        "no-value": units.missing,
        "no-prices": units.missing,
    }
    if plan.extra_revenue.low == plan.extra_revenue.high == 0:
        reasons["earns-nothing"] = "It gives nobody an offer. Another budget may still pay."

    def moves(change: Interval) -> str:
        return f"{units.moves(change.estimate)}; {span(size_of(change))}"

    spent = amount(plan.spend.estimate)
    action = f"Giving an offer to {spent} of" if units.counts_people else f"Spending {spent} on"
    expected = [f"{action} {people(plan.people)} {moves(plan.extra_revenue)}."]
    if profit := plan.profit:
        expected.append(f"That is {amount(profit.estimate)} profit; {span(profit)}.")
    expected.append(f"Against {alike}, it {moves(gain)}.")
    risk = "It cannot be measured."
    if gain.low is not None and (least := (profit or plan.extra_revenue).low) is not None:
        worst = f"brings {amount(least)} profit" if profit else units.moves(least)
        risk = f"At worst it {worst}, and against {baseline} it {units.moves(gain.low)}."
    facts = {
        "Expected gain": " ".join(expected),
        "Risk": risk,
        "Reason": " ".join([reasons[plan.cause], *plan.caveats]),
    }
    if plan.notices:
        facts["Checks"] = " ".join(notice.text for notice in plan.notices)
    if each := plan.people_to_test:
        rounds = math.ceil(2 * each / plan.people)
        other = "no offer" if plan.cause == "unsure-to-pay" else baseline
        facts["Test plan"] = (
            f"Choose at random {people(each)} for this plan and {each:,} for {other}. That takes "
            f"{counted(rounds, 'campaign')} of this size, and settles it four times in five."
        )
    if plan.log_overlap is not None:
        facts["The log"] = (
            f"Past campaigns tried {plan.log_overlap:.0%} of these choices on similar people. They "
            "were not random, so they count for nothing in this recommendation."
        )
    calls = {
        "ship": "Ship this plan.",
        "test-first": "Test it first.",
        "do-not-ship": "Do not ship it.",
        "not-judged": "No recommendation.",
    }
    return Card(title, plan.call, calls[plan.call], facts)


def span(interval: Interval) -> str:
    if interval.low is None or interval.high is None:
        return "no range is claimed"
    return f"very likely between {amount(interval.low)} and {amount(interval.high)}"
