"""Save plans, reopen them by link, and compare them."""

from contextlib import suppress

import streamlit as st

from pages.server.visitors import email, is_read_only, require_writer
from pages.state import records
from pages.state.address import remember, start_afresh
from pages.state.pins import Pin
from pages.state.plan_state import PlanState
from pages.state.saved import Signature, pin_of_file, state_of
from pages.state.store import OWN_PEOPLE, Stamped, workspace
from pages.widgets.audience import key_of
from pages.widgets.messages import plain, show_notices
from pages.widgets.pickers import open_run
from pages.widgets.text_table import text_table
from shadowprice.errors import InputError
from shadowprice.options.shared import WithCurrentPolicy
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.scenarios import ScenarioComparison, compare_saved
from shadowprice.reports.plans import moves_table, scenarios_table
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.workspace import first_free


def open_linked_scenario() -> None:
    """As a new plan, with an address of its own. A link that fails stays in the address."""
    if (name := st.query_params.get("scenario")) is None:
        return
    if name not in (saved := workspace().scenarios()):
        raise InputError(f"There is no scenario '{name}' in this workspace.")
    scenario = Scenario.read_file(saved[name])
    state = state_of(scenario)
    folder = state.folder.path
    del st.query_params["scenario"]
    start_afresh()
    open_run("uplift", folder.name)
    people = {
        "audience": pin_of_file(scenario.audience) if scenario.audience else Pin(OWN_PEOPLE),
        "suppress": [*map(pin_of_file, scenario.suppressed)],
        "id": scenario.id,
        "repeats": scenario.repeats,
    }
    for option, value in people.items():
        remember(key_of(option, folder), value)
    state.choose(
        budget=scenario.budget,
        terms=scenario.terms,
        margin=scenario.margin,
        current=scenario.recommendation.current,
        currency=scenario.currency,
    )


def scenario_link(name: str, label: str) -> None:
    link = {"scenario": name}
    st.page_link("pages/budget.py", label=plain(label), icon=":material/link:", query_params=link)


def panel(state: PlanState, plan: Allocation | None) -> None:
    _choose_current(state)
    if plan and not is_read_only():
        _save(state, plan)
    saved = workspace().scenarios()
    with st.container(horizontal=True):
        for name in saved:
            scenario_link(name, name)
    if not (alike := [name for name, x in saved.items() if _is_for(state, Stamped.of(x))]):
        return
    help = "Those that were saved for this run and these people. A link opens any other."
    chosen = st.multiselect("Compare", alike, alike[:2][::-1], max_selections=6, help=help)
    if len(chosen) + bool(state.current) > 1:
        found = _compared(state, {name: Stamped.of(saved[name]) for name in chosen}, state.current)
        text_table(scenarios_table(found), "Changes are from the first row, with 95% intervals.")
        st.markdown("**Who moves**")
        text_table(moves_table(found))
        show_notices(found.notices)


def _choose_current(state: PlanState) -> None:
    option, columns = WithCurrentPolicy.declared()["current"], state.columns
    place = columns.index(state.current) if state.current else None
    current = st.selectbox(
        option.label,
        columns,
        place,
        placeholder=option.hint.placeholder,
        help=option.help,
        width=320,
    )
    if current != state.current:
        state.choose(current=current)
        st.rerun()


def _save(state: PlanState, plan: Allocation) -> None:
    saved = workspace().scenarios()
    st.session_state.setdefault("scenario name", first_free("Plan", saved))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Scenario name", key="scenario name").strip()
        author = email() or st.text_input("Your name", records.own_name(), max_chars=60).strip()
        is_saved = st.button("Save this plan", type="primary")
    signature = Signature(author or records.known_as(), state.choices.currency, state.current)
    is_taken = name.casefold() in map(str.casefold, saved)
    is_replaced = False
    if is_taken and (is_saved or st.session_state.get("replace scenario")):
        st.warning(plain(f"'{name}' exists. Choose another name, or replace it and its approval."))
        is_replaced = st.button("Replace it", key="replace scenario")
    if is_replaced or (is_saved and not is_taken):
        require_writer()
        records.go_by(author)
        path = saved.get(name) or workspace().scenario_path(name)
        signature.scenario_of(plan).write(path, overwrite=is_replaced)
        st.session_state["just saved"] = name
        del st.session_state["scenario name"]
        st.rerun()
    if just_saved := st.session_state.pop("just saved", None):
        st.success(plain(f"'{just_saved}' is saved, and has a card on the Review page."))


def _is_for(state: PlanState, file: Stamped) -> bool:
    with suppress(InputError):
        theirs = state_of(Scenario.read_file(file.path))
        return (theirs.key, theirs.suppress, theirs.doses) == (
            state.key,
            state.suppress,
            state.doses,
        )
    return False


@st.cache_resource(max_entries=8, show_spinner="Comparing")
def _compared(
    state: PlanState, saved: dict[str, Stamped], current: str | None
) -> ScenarioComparison:
    scenarios = {name: Scenario.read_file(file.path) for name, file in saved.items()}
    return compare_saved(state.run, state.audience, scenarios, current)
