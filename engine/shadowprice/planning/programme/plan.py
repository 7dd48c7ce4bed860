"""One send of a programme: who gets which campaign's offer, and what each campaign will earn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.measure import Measure
from shadowprice.allocation.evaluation.recommendation import Call, call_of
from shadowprice.allocation.joint import Entrant, JointProblem
from shadowprice.allocation.reserve import Reserve
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.plan import Plan
from shadowprice.allocation.solver.workers import Workers, single_threaded
from shadowprice.data.ids import count_repeats
from shadowprice.data.notices import Notice
from shadowprice.data.people import People, own_cells
from shadowprice.data.spilling import kept
from shadowprice.options.programme import ProgrammeTerms
from shadowprice.planning.bounds import Bounds
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import plan_figures
from shadowprice.planning.programme.entries import Entry
from shadowprice.planning.programme.history import History, people_in
from shadowprice.planning.programme.spending import Spending
from shadowprice.planning.wording import Units, amount
from shadowprice.runs.records import DataFile

COLUMNS = ("campaign", "treatment", "expected_revenue", "expected_cost", "date")
_OTHERS = DataFile(name="the other campaigns", rows=0, sha256="")
_PIECE_ROWS = 2**18
# Whole offers cannot meet an amount exactly.
_FLOORS_SHARE = 0.98
_LEAST_TO_RECOGNISE = 20
_STRANGERS = (
    "Nobody in this audience has the id of anyone who got an earlier offer. If the ids have "
    "changed their form, the cap and the holdout are not kept."
)
_TWO_OFFERS = (
    "Some people get several offers. Each is assumed to work as it would alone, which no run has "
    "tested: if they compete for one purchase, the totals are too high."
)


@dataclass(frozen=True)
class CampaignFigures:
    """As for a plan of its own. `marginal_return` is in money for each unit spent.

    `list_cost` is the list's total of expected costs, and `cost_factor` corrects it by the history.
    """

    offers: int
    mix: dict[str, int]
    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    profit: Interval | None
    marginal_return: Interval | None
    recommendation: Call
    list_cost: float
    cost_factor: float
    units: Units


@dataclass(frozen=True)
class JointPlan:
    """`choice` is each person's bundle, and `shadow_price` what one more unit earns, in money."""

    budget: float
    held_back: float
    shadow_price: float
    campaigns: dict[str, CampaignFigures]
    notices: list[Notice]
    choice: Tensor = field(repr=False)
    prices: Tensor = field(repr=False)


class Programme:
    """The campaigns on one day, given all that went before. Solve it for any budget."""

    def __init__(
        self,
        terms: ProgrammeTerms,
        entries: list[Entry],
        history: History,
        spending: Spending,
        is_suppressed: np.ndarray | None = None,
    ) -> None:
        self.terms, self.entries, self.spending = terms, entries, spending
        n_people = len(entries[0].audience)
        self.room = np.full(n_people, min(terms.max_offers_per_person, len(entries)), np.int16)
        self.is_held_out = np.zeros(n_people, bool)
        self._doubts: list[Notice] = []
        if terms.is_standing:
            ids = people_in(self.people.table, self.people.id_column)
            if count_repeats(ids):
                self.people.rows.refuse("some of its ids differ only by leading zeros. Keep one.")
            known = history.offers["person"]
            if len(known) >= _LEAST_TO_RECOGNISE and not known.isin(ids).any():
                self._doubts.append(Notice("warning", _STRANGERS))
            self.is_held_out = in_holdout(ids, terms.holdout)
            if cap := terms.cap:
                left = cap.offers - history.contacts(ids, spending.day, cap.days)
                self.room = np.minimum(self.room, left.clip(0)).astype(np.int16)
            is_nameless = ids == 0  # No cap could be kept for them.
            is_suppressed = is_nameless if is_suppressed is None else is_suppressed | is_nameless
        if is_suppressed is not None:
            self.is_held_out &= ~is_suppressed
        self.is_barred = self.is_held_out | (False if is_suppressed is None else is_suppressed)
        self.joint = JointProblem([*map(self._entrant, entries)], self.room, self.is_barred)

    @property
    def people(self) -> People:
        people = self.entries[0].audience.people
        assert people
        return people

    @property
    def budget(self) -> float:
        """Of this send."""
        return self.spending.share(self.terms.budget)

    def plan(self, budget: float) -> JointPlan:
        with single_threaded():  # Its steps are small, and threads would get in each other's way.
            allowance = self._allowance(budget)
            choice, prices = self.joint.solve(allowance)
        n_given = self.joint.arms.count_nonzero(1).numpy().astype(np.int8)[choice.numpy()]
        is_full = (n_given >= self.room) | self.is_barred

        def figures_of(place: int) -> tuple[CampaignFigures, list[Notice]]:
            arm = self.joint.arms[:, place].short()[choice.int()]
            return self._figures(place, arm, is_full & (arm == 0).numpy())

        campaigns, notices, names = {}, [*self._doubts], self.terms.names
        for place, (figures, own) in enumerate(Workers().map(figures_of, range(len(names)))):
            campaigns[names[place]] = figures
            notices += [replace(x, text=f"{names[place]}: {x.text}") for x in own]
        if n_given.max() > 1:
            notices.append(Notice("warning", _TWO_OFFERS))
        if held := budget - allowance:
            text = f"{amount(held)} is held back, since offers may cost more than predicted."
            notices.append(Notice("info", text))
        return JointPlan(budget, held, float(prices[0]), campaigns, notices, choice, prices)

    def cells(self, plan: JointPlan, keep: Sequence[str] = ()) -> pa.Table:
        """The list: one row for each offer given, in the audience's order."""
        return pa.concat_tables(
            kept(self._rows(plan.choice, self.people.own_columns(keep, COLUMNS)))
        )

    def withheld_cells(self, plan: JointPlan) -> pa.Table:
        """What the holdout would have got at the same prices, to measure the others against."""
        choice, rows = torch.zeros_like(plan.choice), torch.tensor(self.is_held_out).nonzero()[:, 0]
        if len(rows):
            choice[rows] = self.joint.choices_if_allowed(rows, plan.prices).to(choice)
        return pa.concat_tables(self._rows(choice, ()))

    def _entrant(self, entry: Entry) -> Entrant:
        terms, share = entry.terms, self.spending.share
        ceiling = None if terms.budget is None else share(terms.budget, entry.name)
        floor = share(terms.floor, entry.name, is_floor=True)
        if self.terms.period:  # Earlier sends may have left too little for every floor.
            floors = sum(share(x.floor, x.name, is_floor=True) for x in self.terms.campaigns)
            floor *= min(1, _FLOORS_SHARE * self.budget / floors) if floors else 1
            floor = floor if ceiling is None else min(floor, _FLOORS_SHARE * ceiling)
        return Entrant(
            name=entry.name,
            knapsack=entry.alone.planner.knapsack,
            constraints=entry.constraints,
            worth=entry.margin.worth,
            earned_back=1 - entry.margin.cost_weight,
            cost_factor=self.spending.factor(entry.name) or 1,
            floor=floor,
            ceiling=ceiling,
        )

    def _allowance(self, budget: float) -> float:
        """Until the history shows what a campaign costs, its experiment sets a reserve."""
        n_people = len(self.room)
        unsure = [
            (place, x.alone.planner)
            for place, x in enumerate(self.entries)
            if self.spending.factor(x.name) is None
            and x.alone.is_covered
            and x.alone.estimator.cost_errors.are_possible
        ]
        if not unsure:
            return budget
        spends = self.joint.predicted(budget)[0]
        each = Measure.stacked(
            x.estimator.measure_overspend(x.replay(float(spends[place]) / n_people), True)
            for place, x in unsure
        )
        # Campaigns may share an experiment, so their errors are added up as they are.
        whole = Measure(each.mean.sum()[None], each.variance.sqrt().sum()[None] ** 2, each.critical)
        needed = float(Reserve.measured(spends.sum()[None], whole, n_people).budgets[0])
        least = sum(max(x.floor, x.knapsack.cheapest) for x in self.joint.entrants)
        return (
            budget
            if needed <= budget
            else min(budget, max(least, budget * float(spends.sum()) / needed))
        )

    def _figures(
        self, place: int, arm: Tensor, is_taken: np.ndarray
    ) -> tuple[CampaignFigures, list[Notice]]:
        """Given the other campaigns' offers, this one is a plan of its own for the people left."""
        entry, factor = self.entries[place], self.joint.entrants[place].cost_factor
        audience = replace(entry.audience, suppressed=((_OTHERS, is_taken),))
        campaign = Campaign(entry.run, audience, entry.plan_terms)
        knapsack = campaign.planner.knapsack
        totals = knapsack.totals(arm)
        plan = Plan(float(totals.spend), 0.0, totals, lambda: knapsack.split(arm))
        found = plan_figures(
            entry.run, campaign.planner, plan, campaign.notices, terms=entry.plan_terms
        )
        found = Bounds(entry.run, campaign.repricing).figures(found)
        if self.spending.factor(entry.name) is not None:
            found = replace(found, spend=_moved(found.spend, factor * plan.spend))
        profit = campaign.profits.of(plan, found, entry.margin)
        is_doubted = any(x.level == "alarm" for x in found.notices)
        slope = found.marginal_return
        figures = CampaignFigures(
            offers=int(totals.counts[1:].sum()),
            mix=found.mix,
            spend=found.spend,
            extra_revenue=found.extra_revenue,
            gain_over_untargeted=found.gain_over_untargeted,
            profit=profit,
            marginal_return=slope and slope.times(entry.margin.worth / factor),
            recommendation=call_of(found.gain_over_untargeted, profit, is_doubted)[0],
            list_cost=plan.spend,
            cost_factor=factor,
            units=found.units,
        )
        return figures, [x for x in found.notices if x.level != "info"]

    def _rows(self, choice: Tensor, keep: Sequence[str]) -> Iterator[pa.Table]:
        people, first = self.people, 0
        for piece in people.table.pieces(_PIECE_ROWS, only=None if keep else people.id_column):
            arms = self.joint.arms[choice[first : first + piece.n_rows].long()]
            person, campaign = arms.nonzero().unbind(1)
            arm = arms[person, campaign]
            revenue, cost = np.zeros((2, len(arm)))
            for place, entry in enumerate(self.entries):
                if (is_own := campaign == place).any():
                    found = entry.alone.planner.knapsack.take(first + person[is_own])
                    gain = pick(found.revenue, arm[is_own]).double().numpy()
                    revenue[is_own.numpy()] = entry.run.outcome.from_gain(gain)
                    cost[is_own.numpy()] = pick(found.cost, arm[is_own])
            starts = torch.tensor([place.start for place in self.joint.places])
            own = {
                x: y.take(person.numpy())
                for x, y in own_cells(piece, people.id_column, keep).items()
            }
            ours = {
                "campaign": pa.array(self.terms.names).take(campaign.numpy()),
                "treatment": self._labels.take((starts[campaign] + arm).numpy()),
                "expected_revenue": revenue,
                "expected_cost": cost,
            }
            if self.terms.is_standing:
                ours["date"] = pa.repeat(self.spending.day, len(arm))
            yield pa.table({people.key: own[people.key]} | ours | own)
            first += piece.n_rows

    @cached_property
    def _labels(self) -> pa.Array:
        return pa.array([label for entry in self.entries for label in entry.run.labels])


def in_holdout(ids: np.ndarray, share: float) -> np.ndarray:
    """By the id alone, so that it is the same people in every send."""
    return pd.util.hash_array(ids) / 2.0**64 < share


def _moved(total: Interval, estimate: float) -> Interval:
    return total.times(estimate / total.estimate) if total.estimate else Interval(estimate)
