"""What the analyst has chosen on the Budget page, and the plan that follows from it."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from pages.state.store import Stamped, cached, cached_audience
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
from shadowprice.planning.review import CurrentPolicy
from shadowprice.planning.wording import Units
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Choices:
    """They go by run, so a rule is never dropped unseen when the audience changes.

    A `goal` sets the budget until the slider is moved. `edits` counts changes made from the panels.
    """

    terms: PlanTerms = field(default_factory=PlanTerms)
    margin: Margin | None = None
    goal: Goal | None = None
    current: str | None = None
    edits: int = 0


@dataclass(frozen=True)
class PlanState:
    """A run and an audience. With no `file`, the audience is the experiment's own people."""

    folder: Stamped
    file: Stamped | None
    id: str | None = None
    repeats: RepeatedRow | None = None
    suppress: tuple[Stamped, ...] = ()

    @property
    def key(self) -> str:
        return f"{hash((self.folder, self.file)):x}"

    @property
    def run(self) -> UpliftRun:
        return cached(UpliftRun, self.folder)

    @property
    def audience(self) -> Audience:
        return _audience(self)

    @property
    def columns(self) -> list[str]:
        return self.audience.table.columns if self.audience.table else []

    @property
    def choices(self) -> Choices:
        return st.session_state.get(f"choices {self.folder}", Choices())

    @property
    def units(self) -> Units:
        return units_of(self.run, self.choices.terms)

    @property
    def current(self) -> str | None:
        """The column of today's offers, if this audience has it."""
        return self.choices.current if self.choices.current in self.columns else None

    def choose(self, **changes: Any) -> None:
        edits = self.choices.edits + 1
        st.session_state[f"choices {self.folder}"] = replace(self.choices, edits=edits, **changes)

    def set_terms(self, **changes: Any) -> None:
        self.choose(terms=self.choices.terms.replace(**changes))

    def drop_goal(self) -> None:
        if self.choices.goal:
            self.choose(goal=None)

    def campaign(self) -> Campaign:
        return _campaign(self, self.choices.terms)

    def curve(self) -> Curve:
        return _curve(self, self.choices.terms)

    def current_policy(self) -> CurrentPolicy | None:
        return _current_policy(self, self.current) if self.current else None

    def plan(self, budget: float) -> Allocation:
        choices = self.choices
        return _plan(self, choices.terms, choices.margin, choices.goal or budget)


@st.cache_resource(max_entries=3, show_spinner=False)
def _audience(state: PlanState) -> Audience:
    options = AudienceOptions(id=state.id, repeats=state.repeats)
    everyone = cached_audience(state.folder, state.file, options)
    return everyone.suppressing([read_table(file.path) for file in state.suppress])


@st.cache_resource(max_entries=4, show_spinner="Solving for every budget")
def _campaign(state: PlanState, terms: PlanTerms) -> Campaign:
    campaign = Campaign(state.run, state.audience, terms)
    _ = campaign.curve
    return campaign


@st.cache_resource(max_entries=4, show_spinner=False)
def _curve(state: PlanState, terms: PlanTerms) -> Curve:
    campaign = _campaign(state, terms)
    return Bounds(campaign.run, campaign.repricing).curve(campaign.curve)


@st.cache_resource(max_entries=4, show_spinner=False)
def _current_policy(state: PlanState, column: str) -> CurrentPolicy:
    return CurrentPolicy.of(state.campaign(), column)


@st.cache_resource(max_entries=8, show_spinner=False)
def _plan(
    state: PlanState, terms: PlanTerms, margin: Margin | None, aim: Goal | float
) -> Allocation:
    campaign = _campaign(state, terms)
    if isinstance(aim, Goal):
        return Allocation.for_goal(campaign, aim, margin)
    return Allocation.at_budget(campaign, aim, margin)
