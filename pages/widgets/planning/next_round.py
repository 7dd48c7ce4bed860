"""Randomise a slice now; measure it, and train again, when the results come back."""

import re
from pathlib import Path

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import Stamped, columns_of, files, workspace
from pages.widgets.messages import plain, show_notices
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file
from pages.widgets.text_table import text_table
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import table_bytes
from shadowprice.errors import InputError
from shadowprice.jobs.queue import free_name, start_job
from shadowprice.options.planning import PlanTerms, ResultsOptions
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.offer_list import PLAN_SPEND
from shadowprice.planning.results import Results, join_results
from shadowprice.planning.rounds import next_options
from shadowprice.reports.plans import results_table
from shadowprice.runs.records import DataFile
from shadowprice.runs.scenarios import Scenario

_NO_FILE = "No file"


def next_round_panel(state: PlanState, plan: Allocation | None) -> None:
    st.markdown("**Before sending:** give some people an offer at random, to keep learning.")
    form = OptionForm(PlanTerms, usual=state.choices.terms.keywords(), columns=state.columns)
    with st.form("slice"), st.container(horizontal=True, vertical_alignment="bottom"):
        share = form.ask("explore")
        label = plain(f"Or enough to find this much {state.run.roles.revenue} per customer")
        effect = st.number_input(label, min_value=0.0, value=None, format="%g")
        send = form.ask("send")
        if st.form_submit_button("Set the slice", type="primary"):
            share = state.campaign().send.slice_share(effect) if effect else share
            state.set_terms(explore=share, send=send)
            st.rerun()
    with st.form("cluster"), st.container(horizontal=True, vertical_alignment="bottom"):
        cluster = form.ask("cluster")
        if st.form_submit_button("Set the clusters"):
            state.set_terms(cluster=cluster)
            st.rerun()

    st.markdown("**Afterwards:** bring back the list that was sent, and each person's outcome.")
    left, right = st.columns(2)
    with left:
        sent = choose_file("The list", "sent", _NO_FILE, _NO_FILE)
    with right:
        outcomes = choose_file("Outcomes", "outcomes", _NO_FILE, _NO_FILE)
    if not (sent and outcomes and state.file):
        return
    scenario = None
    if (saved := workspace().scenarios()) and PLAN_SPEND not in columns_of(Stamped.of(sent)):
        option = ResultsOptions.declared()["scenario"]
        chosen = st.selectbox(option.label, list(saved), None, help=option.help)
        scenario = Stamped.of(saved[chosen]) if chosen else None
    found = _results(state, Stamped.of(sent), Stamped.of(outcomes), scenario)
    caption = f"The realised {found.units.gain} is measured on the randomised slice."
    text_table(results_table(found), caption)
    show_notices(found.notices)
    if found.roles and st.button("Train again on these results", type="primary"):
        stem = re.sub(r" round \d+$", "", state.folder.path.name)[:100]
        name = free_name(workspace(), "training", f"{stem} round", first=2)
        file = workspace().add_file(f"{name}.parquet", table_bytes(found.table, ".parquet"))
        options = next_options(state.run.record, found.roles, files()[file], _earlier_file)
        start_job(workspace(), "training", name, options.replace(previous=state.folder.path))
        st.switch_page("pages/train.py")


def _earlier_file(file: DataFile) -> Path:
    if file.name.startswith("the data frame"):
        raise InputError(
            "This run learnt from a data frame, which the next round needs too. Train that round "
            "in Python, with `previous`."
        )
    return file.among(files().values())


@st.cache_resource(max_entries=2, show_spinner="Joining the results")
def _results(
    state: PlanState, sent: Stamped, outcomes: Stamped, scenario: Stamped | None
) -> Results:
    saved = Scenario.read_file(scenario.path) if scenario else None
    return join_results(state.audience, read_table(sent.path), read_table(outcomes.path), saved)
