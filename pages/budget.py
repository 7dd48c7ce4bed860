"""What does this budget buy, and who gets which offer?"""

from collections.abc import Sequence
from importlib import import_module

import streamlit as st

from pages.server.turns import in_turn
from pages.server.visitors import is_admitted
from pages.state import records
from pages.state.address import recall, start_afresh, stored_input
from pages.state.plan_state import PlanState
from pages.state.store import Stamped, cached, sample_fingerprints
from pages.widgets.audience import ask, choose_people
from pages.widgets.cards import show_decision
from pages.widgets.first_run import require_a_run
from pages.widgets.messages import show_error, show_notices, showing_bad_input
from pages.widgets.pickers import choose_run
from pages.widgets.planning import scenarios
from pages.widgets.planning.answer import show_plan
from pages.widgets.planning.downloads import downloads
from shadowprice.data.design import Unanswered
from shadowprice.errors import InputError
from shadowprice.planning.scenarios import scenario_of
from shadowprice.runs.activity import SignOff
from shadowprice.runs.uplift_run import UpliftRun

# By their modules, which are imported when they are opened: charts and policies are slow to load.
_PANELS = {
    "Goal and margin": "goal",
    "Rules": "rules",
    "Prices": "prices",
    "Scenarios": "scenarios",
    "Explain": "explain",
    "Close the loop": "next_round",
    "Go live": "publish",
}


def budget() -> None:
    try:
        with st.container():  # Or a spinner would move the plan down, and it would be drawn twice.
            scenarios.open_linked_scenario()
            require_a_run()
            folder = Stamped.of(choose_run())
            run = cached(UpliftRun, folder)
            with st.sidebar:
                state, keep = choose_people(folder, run)
            state = state.with_doses()
            _ = state.audience
    except InputError as error:
        st.title("Budget")
        if isinstance(error, Unanswered):
            ask(error.questions, folder.path)
        else:
            show_error(error)
        if "scenario" in st.query_params and st.button("Go to my own plan"):
            del st.query_params["scenario"]
            st.rerun()
        return
    _planning(state, keep)
    with st.expander("What the checks said about this run's data"):
        carried = run.record.carried_notices
        show_notices(notice for notice in run.record.notices if notice not in carried)
        if carried:
            st.write("Their warnings, and how the offers were given, are shown with the plan.")
        elif not run.record.notices:
            st.write("They found nothing to report.")


@st.fragment
@in_turn()
def _planning(state: PlanState, keep: Sequence[str]) -> None:
    """All that follows the slider. A release draws only this again."""
    if not (state.is_current and is_admitted()):
        st.rerun()
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Budget", width="stretch")
    with st.container():
        _next_step(state)
    plan, decision = None, st.container()
    with st.container(), showing_bad_input():
        shown = show_plan(state)
        plan = shown.keeping(keep) if shown else None
    if plan:
        with header:
            downloads(state, plan)
        digest = scenario_of(plan, plan.against(None)).digest
        if signed := records.latest(SignOff, records.SIGN_OFFS, digest):
            with decision:
                show_decision(signed)
    help = "Start again with no rules or choices. This plan stays at its address."
    if header.button("New plan", help=help, type="tertiary", icon=":material/add:"):
        start_afresh()
        st.rerun()
    panels = _PANELS | ({"Amounts": "amounts"} if state.run.roles.dose else {})
    opened = recall("panel") if recall("panel") in panels else None
    panel = st.pills("Go further", list(panels), **stored_input("panel", opened))
    with st.container(), showing_bad_input():
        if panel:
            import_module(f"pages.widgets.planning.{panels[panel]}").panel(state, plan)
    if plan:
        with st.expander("The first rows of the list", key="first rows", on_change="rerun") as rows:
            if rows.open:
                st.caption("The expected values, uplift and rank are the model's predictions.")
                st.dataframe(plan.head(100), hide_index=True)


def _next_step(state: PlanState) -> None:
    """For a newcomer, who is not yet looking at their own people."""
    record, file = state.run.record, state.audience.people
    if record.experiment.sha256 in sample_fingerprints():
        label = "This is a simulated shop. Bring your own file"
        st.page_link("pages/data.py", label=label, icon=":material/upload_file:")
    elif record.basis != "scores" and (
        not file or file.rows.fingerprint == record.experiment.sha256
    ):
        st.caption(
            f"These are the {record.basis}'s own people. For your list, upload an audience in the "
            "sidebar: one row for each person, with their id and the same columns."
        )


if __name__ == "__main__":
    budget()
