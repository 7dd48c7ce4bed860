"""Do we ship this, or test it first?"""

from collections import Counter
from functools import partial

import streamlit as st

from pages.state.decisions import Reviewed, reviewed_evaluation, reviewed_plan
from pages.state.records import PROGRAMME_PLANS, subject_of
from pages.state.store import Stamped, workspace
from pages.widgets.cards import show_card
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import showing_bad_input
from pages.widgets.page_words import for_a_page
from pages.widgets.planning.scenarios import scenario_link
from pages.widgets.sign_off import sign_off_form
from pages.widgets.stakes import chosen_decision
from pages.widgets.tasks import SAMPLE_EVALUATION, start_sample
from shadowprice.jobs.job import Job
from shadowprice.planning.wording import counted
from shadowprice.reports.cards import TOO_CLOSE, Card
from shadowprice.reports.html import render
from shadowprice.reports.programme import programme_card
from shadowprice.runs.programme_plans import ProgrammePlan
from shadowprice.runs.scenarios import Scenario

_STATES = {
    "ship": "ready to ship",
    "test-first": "to test first",
    TOO_CLOSE: "too close to call",
    "do-not-ship": "not to ship",
    "not-judged": "with no recommendation",
    "approved": "approved",
    "test first": "sent for a test",
    "rejected": "rejected",
}


def review() -> None:
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Review", width="stretch")
    answer = st.container()
    shown: list[Reviewed] = []
    start_sample("evaluation", SAMPLE_EVALUATION)
    show_jobs([job for job in Job.all(workspace().jobs, "evaluation") if job.status().is_active])
    for name, path in workspace().scenarios().items():
        with st.container(border=True, key=f"plan {path.stem}"), showing_bad_input():
            shown.append(reviewed_plan(name, Scenario.read_file(path)))
            show_card(shown[-1].signed_card)
            if not shown[-1].is_missing:
                scenario_link(name, "Open this plan")
                sign_off_form(shown[-1].subject, name)
    for path in workspace().documents(PROGRAMME_PLANS):
        with st.container(border=True, key=f"programme {path.stem}"), showing_bad_input():
            plan = ProgrammePlan.read_file(path)
            subject = subject_of(plan.model_dump(exclude={"by", "at"}))
            shown.append(Reviewed(programme_card(path.stem, plan), subject, plan.is_simulated))
            show_card(shown[-1].signed_card)
            sign_off_form(subject, path.stem)
    for name, path in workspace().runs("evaluation").items():
        with st.container(border=True, key=f"evaluation {name}"), showing_bad_input():
            place = st.container()
            with st.expander("What is at stake"), st.container(horizontal=True):
                shown.append(reviewed_evaluation(path, chosen_decision(Stamped.of(path))))
            with place:
                show_card(shown[-1].signed_card)
            sign_off_form(shown[-1].subject, name)
    if not workspace().scenarios():
        st.caption("A plan appears here once it is saved as a scenario on the Budget page.")

    real = [x for x in shown if not x.is_simulated]
    answer.write(_summary(real, len(shown) - len(real)))
    if real:
        page = partial(_page, [x.signed_card for x in real])
        header.download_button(
            "Download this page", page, "review.html", icon=":material/download:", on_click="ignore"
        )


def _summary(real: list[Reviewed], n_simulated: int) -> str:
    states = Counter(map(_state, real))
    counts = ", ".join(f"{n} {words}" for words in _STATES.values() if (n := states[words]))
    text = f"{counted(len(real), 'decision')}: {counts}." if real else "No decisions yet."
    return text + " Simulated samples are not counted." * bool(n_simulated)


def _state(reviewed: Reviewed) -> str:
    """A manager's decision outranks the card's call."""
    if not reviewed.is_missing and (signed := reviewed.sign_off):
        return _STATES[signed.choice]
    return _STATES.get(reviewed.card.recommendation, _STATES[reviewed.card.advice])


def _page(cards: list[Card]) -> str:
    return for_a_page(render("Review", cards))


if __name__ == "__main__":
    review()
