"""What does this budget buy, and who gets which offer?"""

import re
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import (
    OWN_PEOPLE,
    SAMPLE_AUDIENCE,
    cached,
    files,
    sample_fingerprint,
)
from pages.widgets.audience import ask, choose_people
from pages.widgets.cards import ADVICE_BOXES
from pages.widgets.first_run import require_a_run
from pages.widgets.live_budget import Scene, chosen_budget, live_budget, set_budget
from pages.widgets.messages import plain, show_error, show_notices, showing_bad_input
from pages.widgets.pickers import choose_file, choose_run
from pages.widgets.planning import explain, goal, next_round, prices, rules, scenarios
from pages.widgets.text_table import text_table
from shadowprice.api.report import report
from shadowprice.data.design import Unanswered
from shadowprice.data.io.writing import MAX_SHEET_ROWS, table_bytes
from shadowprice.errors import InputError
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import amount, log_sentence
from shadowprice.reports.cards import plan_card
from shadowprice.reports.colours import offer_colour
from shadowprice.reports.plans import outcomes_table, rules_sentence, slice_sentence
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun

_VERDICT_BOXES = {
    "targeting-helps": st.success,
    "no-evidence": st.info,
    "untargeted-is-better": st.warning,
}
_PANELS = {
    "Goal and margin": goal.goal_panel,
    "Rules": rules.rules_panel,
    "Prices": prices.prices_panel,
    "Scenarios": scenarios.scenarios_panel,
    "Explain": explain.explain_panel,
    "Close the loop": next_round.next_round_panel,
}


def budget() -> None:
    require_a_run()
    with showing_bad_input():
        scenarios.open_linked_scenario()
    folder = choose_run()
    try:
        run = cached(UpliftRun, folder)
        with st.sidebar:
            key = f"audience {folder.path.name}"
            path = choose_file("Audience", key, _usual_audience(run.record), OWN_PEOPLE)
            state, keep = choose_people(folder, path)
        if not (path or run.has_rows):
            raise InputError("This run came without customer rows. Choose or upload an audience.")
        _ = state.audience
    except Unanswered as error:
        st.title("Budget")
        ask(error.questions, folder.path, path)
        return
    except InputError as error:
        st.title("Budget")
        show_error(error)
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
def _planning(state: PlanState, keep: Sequence[str]) -> None:
    """All that follows the slider. A release draws only this again."""
    header = st.container(horizontal=True, vertical_alignment="center")
    answer = st.container()
    header.title("Budget", width="stretch")
    plan = None
    with answer, showing_bad_input():
        shown = _show_plan(state)
        plan = shown.keeping(keep) if shown else None
    if plan:
        with header:
            _downloads(plan, state.current)
    panel = st.pills("Go further", list(_PANELS), key="panel", persist_state="session")
    with st.container(), showing_bad_input():
        if panel:
            _PANELS[panel](state, plan)
    if plan:
        with st.expander("The first rows of the list", key="first rows", on_change="rerun") as rows:
            if rows.open:
                st.caption(
                    "The expected values, the uplift and the rank are the model's predictions."
                )
                st.dataframe(plan.head(100), hide_index=True)


def _show_plan(state: PlanState) -> Allocation | None:
    campaign = state.campaign()
    choices = state.choices
    units, margin = state.units, campaign.profits.usable(choices.margin)
    plan = None
    total = chosen_budget(state.key, campaign.curve)
    with st.container(), showing_bad_input():
        plan = state.plan(total)
        total = set_budget(state.key, plan.budget)
    scene = Scene(
        curve=state.curve(),
        groups={label: offer_colour(arm) for arm, label in enumerate(state.run.labels)},
        people=len(campaign),
        units=units,
        margin=margin.worth if margin else None,
        break_even=campaign.break_even_line(margin) if margin else None,
        is_rough=campaign.constraints is not None,
    )
    live_budget(state.key, scene, total, plan, choices.edits, state.drop_goal)
    if plan:
        notices = plan.notices
        if plan.advice:
            lead, *notices = notices
            (st.info if plan.advice.is_reached else st.warning)(plain(lead.text))
        _VERDICT_BOXES[plan.verdict](plain(plan.explanation))
        with st.container(), showing_bad_input():
            card = plan_card("", plan.against(state.current_policy()))
            ADVICE_BOXES[card.advice](plain(_without_flags(card.brief)))
        if plan.gain_from_log:
            st.write(plain(log_sentence(plan.gain_from_log, units)))
        if plan.exploration:
            st.write(plain(slice_sentence(plan.exploration, units)))
        if choices.terms.rules:
            st.write(plain(f"Rules: {'; '.join(map(str, choices.terms.rules))}."))
        if plan.rules_effect:
            st.write(plain(rules_sentence(plan.rules_effect, units)))
        text_table(outcomes_table(plan))
        show_notices(notices)
    return plan


def _without_flags(text: str) -> str:
    return re.sub(r" \(--[a-z-]+\)", "", text)


def _usual_audience(record: UpliftRecord) -> str:
    """The sample's audience for the sample, and otherwise the file that the run learnt from."""
    if record.experiment.sha256 == sample_fingerprint():
        return SAMPLE_AUDIENCE
    name = record.experiment.name.removesuffix(" (experiment rows)")
    return name if name in files() else OWN_PEOPLE


def _downloads(plan: Allocation, current: str | None) -> None:
    name = f"plan-{amount(plan.budget).replace(',', '')}"
    download = partial(st.download_button, icon=":material/download:", on_click="ignore")

    def listed(suffix: str) -> tuple[Callable[[], bytes], str]:
        return lambda: table_bytes(plan.cells(), suffix), name + suffix

    download("Download the list", *listed(".csv"), type="primary")
    with st.popover("More"):
        download("The report", partial(report, plan, current=current), f"{name}.html")
        download("The list as Parquet", *listed(".parquet"))
        download("The list for Excel", *listed(".xlsx"), disabled=plan.rows > MAX_SHEET_ROWS)


if __name__ == "__main__":
    budget()
