"""What the analyst has chosen on the Budget page, and the plan that follows from it."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import streamlit as st
from pydantic import BaseModel

from pages.state.address import count_edit, recall, remember
from pages.state.pins import identity_of
from pages.state.records import subject_of
from pages.state.store import Stamped, cached, cached_audience, cached_run
from shadowprice.allocation.evaluation.curve import Curve
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import Goal
from shadowprice.data.io.reading import read_table
from shadowprice.options.audience import AudienceOptions, RepeatedRow
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.audience import Audience
from shadowprice.planning.bounds import Bounds
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import units_of
from shadowprice.planning.goal_search import plan_for_goal
from shadowprice.planning.review import CurrentPolicy
from shadowprice.planning.wording import Units
from shadowprice.runs.uplift_run import UpliftRun


class Choices(BaseModel, frozen=True):
    """A `goal` sets the budget until the slider is moved."""

    budget: float | None = None
    terms: PlanTerms = PlanTerms()
    margin: Margin | None = None
    goal: Goal | None = None
    current: str | None = None
    currency: str = ""


@lru_cache(maxsize=64)
def campaign_key(folder: Stamped) -> str:
    """Runs with the same offers, outcome and features share their choices.

    So no rule is dropped unseen when a run is trained again, or the audience changes.
    """
    run = cached(UpliftRun, folder)
    features = sorted(feature.name for feature in run.encoder.features)
    return subject_of(sorted(run.labels), run.outcome.name, features, *["doses"] * run.roles.dose)


@dataclass(frozen=True)
class PlanState:
    """A run and an audience. With no `file`, the audience is the experiment's own people."""

    folder: Stamped
    file: Stamped | None
    id: str | None = None
    repeats: RepeatedRow | None = None
    suppress: tuple[Stamped, ...] = ()
    doses: tuple[str, ...] = ()

    def with_doses(self) -> "PlanState":
        """At the amounts that were chosen for it."""
        return replace(self, doses=tuple(self.choices.terms.doses))

    @property
    def key(self) -> str:
        """The same after a restart, and under any names."""
        return subject_of(*(identity_of(x.path) for x in (self.folder, self.file) if x))

    @property
    def is_current(self) -> bool:
        """Whether nobody has deleted or replaced its run or its files since they were found."""
        return all(x.is_current() for x in (self.folder, self.file, *self.suppress) if x)

    @property
    def run(self) -> UpliftRun:
        return cached_run(self.folder, self.doses)

    @property
    def audience(self) -> Audience:
        return _audience(self)

    @property
    def columns(self) -> list[str]:
        return self.audience.table.columns if self.audience.table else []

    @property
    def choices(self) -> Choices:
        return Choices.model_validate(recall(self._choices_key, {}))

    @property
    def _choices_key(self) -> str:
        return f"choices {campaign_key(self.folder)}"

    @property
    def units(self) -> Units:
        return units_of(self.run, self.choices.terms)

    @property
    def current(self) -> str | None:
        """The column of today's offers, if this audience has it."""
        return self.choices.current if self.choices.current in self.columns else None

    def choose(self, **changes: Any) -> None:
        count_edit()
        remember(self._choices_key, self.choices.model_copy(update=changes))

    def set_terms(self, **changes: Any) -> None:
        self.choose(terms=self.choices.terms.replace(**changes))

    def set_budget(self, budget: float) -> None:
        """The slider's own move, which it need not follow."""
        changes = {"budget": budget, "goal": None}
        remember(self._choices_key, self.choices.model_copy(update=changes))

    def campaign(self) -> Campaign:
        return _campaign(self, self.choices.terms)

    def curve(self) -> Curve:
        return _curve(self, self.choices.terms)

    def current_policy(self) -> CurrentPolicy | None:
        return _current_policy(self, self.current) if self.current else None

    def best_budget(self) -> float | None:
        """The most profitable one, where the experiment shows that any is."""
        return _best_budget(self, self.choices.terms, self.choices.margin)

    def plan(self, budget: float) -> Allocation:
        choices = self.choices
        return _plan(self, choices.terms, choices.margin, choices.goal or budget)


# Streamlit's own hash of a state, field by field, would slow every release of the slider.
_cached = partial(st.cache_resource, hash_funcs={PlanState: repr})


@_cached(max_entries=3, show_spinner=False)
def _audience(state: PlanState) -> Audience:
    options = AudienceOptions(id=state.id, repeats=state.repeats)
    everyone = cached_audience(state.folder, state.file, options, state.doses)
    return everyone.suppressing([read_table(file.path) for file in state.suppress])


@_cached(max_entries=4, show_spinner="Solving for every budget")
def _campaign(state: PlanState, terms: PlanTerms) -> Campaign:
    campaign = Campaign(state.run, state.audience, terms)
    _ = campaign.curve
    return campaign


@_cached(max_entries=4, show_spinner=False)
def _curve(state: PlanState, terms: PlanTerms) -> Curve:
    campaign = _campaign(state, terms)
    return Bounds(campaign.run, campaign.repricing).curve(campaign.curve)


@_cached(max_entries=4, show_spinner=False)
def _current_policy(state: PlanState, column: str) -> CurrentPolicy:
    return CurrentPolicy.of(state.campaign(), column)


@_cached(max_entries=8, show_spinner="Finding the most profitable budget")
def _best_budget(state: PlanState, terms: PlanTerms, margin: Margin | None) -> float | None:
    campaign = _campaign(state, terms)
    if not campaign.profits.usable(margin):
        return None
    advice = plan_for_goal(campaign, Goal("profit", 0), margin)[1].advice
    return advice.budget if advice and advice.is_reached else None


@_cached(max_entries=8, show_spinner=False)
def _plan(
    state: PlanState, terms: PlanTerms, margin: Margin | None, aim: Goal | float
) -> Allocation:
    campaign = _campaign(state, terms)
    if isinstance(aim, Goal):
        return Allocation.for_goal(campaign, aim, margin)
    return Allocation.at_budget(campaign, aim, margin)
