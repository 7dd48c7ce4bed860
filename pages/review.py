"""Do we ship this, or test it first?"""

from collections import Counter
from functools import partial

import streamlit as st

from pages.state.store import Stamped, cached, workspace
from pages.widgets.cards import show_card
from pages.widgets.messages import showing_bad_input
from pages.widgets.planning.scenarios import run_of, scenario_link
from pages.widgets.stakes import chosen_decision
from pages.widgets.tasks import SAMPLE_EVALUATION, show_progress
from shadowprice.allocation.evaluation.recommendation import Recommendation
from shadowprice.planning.wording import counted
from shadowprice.reports.cards import Card, evaluation_card, plan_card
from shadowprice.reports.html import render
from shadowprice.runs.evaluation_run import EvaluationRecord
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun


def review() -> None:
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Review", width="stretch")
    answer = st.container()
    cards: list[Card] = []
    show_progress("evaluation", SAMPLE_EVALUATION)
    for name, path in workspace().scenarios().items():
        with st.container(border=True), showing_bad_input():
            cards.append(plan_card(name, _recommendation(Scenario.read_file(path))))
            show_card(cards[-1])
            scenario_link(name, "Open this plan")
    for name, path in workspace().runs("evaluation").items():
        with st.container(border=True), showing_bad_input():
            place = st.container()
            record = EvaluationRecord.read(path)
            with st.expander("What is at stake"), st.container(horizontal=True):
                decision = chosen_decision(Stamped.of(path))
            cards.append(evaluation_card(name, decision, record.roles.reward))
            with place:
                show_card(cards[-1])
    if not workspace().scenarios():
        st.caption("A plan appears here once it is saved as a scenario on the Budget page.")
    if cards:
        calls: Counter[str] = Counter(card.advice for card in cards)
        words = {
            "ship": "ready to ship",
            "test-first": "to test first",
            "do-not-ship": "not to ship",
            "not-judged": "with no recommendation",
        }
        counts = ", ".join(f"{calls[x]} {words[x]}" for x in words if calls[x])
        answer.write(f"{counted(len(cards), 'decision')}: {counts}.")
        page = partial(render, "Review", cards)
        header.download_button(
            "Download this page", page, "review.html", icon=":material/download:", on_click="ignore"
        )


def _recommendation(scenario: Scenario) -> Recommendation:
    if scenario.margin and scenario.margin.value is None and (folder := run_of(scenario)):
        return scenario.recommendation_for(cached(UpliftRun, Stamped.of(folder)).outcome)
    return scenario.recommendation


if __name__ == "__main__":
    review()
