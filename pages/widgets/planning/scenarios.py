"""Save plans, reopen them by link, and compare them."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import OWN_PEOPLE, Stamped, files, workspace
from pages.widgets.audience import key_of
from pages.widgets.live_budget import set_budget
from pages.widgets.messages import plain, show_notices
from pages.widgets.text_table import text_table
from shadowprice.api.save_scenario import save_scenario
from shadowprice.errors import InputError
from shadowprice.options.shared import WithCurrentPolicy
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.scenarios import ScenarioComparison, compare_saved
from shadowprice.reports.plans import moves_table, scenarios_table
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRecord
from shadowprice.runs.workspace import first_free


def run_of(scenario: Scenario) -> Path | None:
    folder = None
    for path in workspace().runs().values():
        with suppress(InputError):
            if UpliftRecord.read(path).created == scenario.trained:
                folder = path
    return folder


def open_linked_scenario() -> None:
    if (name := st.query_params.pop("scenario", None)) is None:
        return
    if name not in (saved := workspace().scenarios()):
        raise InputError(f"There is no scenario '{name}' in this workspace.")
    scenario = Scenario.read_file(saved[name])
    folder = run_of(scenario)
    if folder is None:
        raise InputError(f"The run that '{name}' was made with is no longer in the workspace.")
    names = {path: label for label, path in files().items()}
    file = scenario.audience.among(names) if scenario.audience else None
    barred = [names[x.among(workspace().files().values())] for x in scenario.suppressed]
    for option, value in ("id", scenario.id), ("repeats", scenario.repeats), ("suppress", barred):
        st.session_state[key_of(option, folder, file)] = value
    st.session_state["uplift run"] = folder.name
    st.session_state[f"audience {folder.name}"] = names[file] if file else OWN_PEOPLE
    state = PlanState(Stamped.of(folder), Stamped.of(file) if file else None)
    state.choose(
        terms=scenario.terms,
        margin=scenario.margin,
        goal=None,
        current=scenario.recommendation.current,
    )
    set_budget(state.key, scenario.budget)


def scenario_link(name: str, label: str) -> None:
    st.page_link(
        "pages/budget.py",
        label=plain(label),
        icon=":material/link:",
        query_params={"scenario": name},
    )


def scenarios_panel(state: PlanState, plan: Allocation | None) -> None:
    saved = workspace().scenarios()
    before = state.choices.current
    with st.container(horizontal=True, vertical_alignment="bottom"):
        option = WithCurrentPolicy.declared()["current"]
        current = st.selectbox(
            option.label,
            state.columns,
            state.columns.index(before) if before in state.columns else None,
            placeholder=option.hint.placeholder,
            help=option.help,
        )
        free = first_free("Plan", saved)
        name = st.text_input("Scenario name", free).strip()
        is_saved = st.button("Save this plan", type="primary", disabled=plan is None)
    if current != before:
        state.choose(current=current)
        st.rerun()
    if is_saved and plan:
        save_scenario(plan, workspace().scenario_path(name), current=current)
        st.rerun()
    if not saved:
        return
    with st.container(horizontal=True):
        for name in saved:
            scenario_link(name, name)
    chosen = st.multiselect("Compare", list(saved), list(saved)[:2][::-1], max_selections=6)
    if len(chosen) + bool(current) > 1:
        found = _compared(state, tuple(Stamped.of(saved[name]) for name in chosen), current)
        text_table(scenarios_table(found), "Changes are from the first row, with 95% intervals.")
        st.markdown("**Who moves**")
        text_table(moves_table(found))
        show_notices(found.notices)


@st.cache_resource(max_entries=8, show_spinner="Comparing")
def _compared(
    state: PlanState, saved: tuple[Stamped, ...], current: str | None
) -> ScenarioComparison:
    scenarios = {file.path.stem: Scenario.read_file(file.path) for file in saved}
    return compare_saved(state.run, state.audience, scenarios, current)
