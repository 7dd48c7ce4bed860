"""Randomise a slice now; measure it, and train again, when the results come back."""

import re
from pathlib import Path

import streamlit as st

from pages.server.visitors import is_read_only
from pages.state import records
from pages.state.address import edits
from pages.state.pins import identity_of
from pages.state.plan_state import PlanState
from pages.state.saved import state_of
from pages.state.store import Stamped, files, workspace
from pages.widgets.messages import plain, show_notices
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file
from pages.widgets.tasks import start
from pages.widgets.text_table import text_table
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import table_bytes
from shadowprice.errors import InputError
from shadowprice.jobs.queue import free_name
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.results import Results, join_results
from shadowprice.planning.rounds import next_options
from shadowprice.reports.plans import results_table, titled_results
from shadowprice.runs.activity import Realised
from shadowprice.runs.records import DataFile
from shadowprice.runs.scenarios import Scenario

_NO_FILE = "No file"


def panel(state: PlanState, plan: Allocation | None) -> None:
    st.markdown("**Before sending:** give some people an offer at random, to keep learning.")
    form = OptionForm(PlanTerms, usual=state.choices.terms.keywords(), columns=state.columns)
    with st.form("slice"), st.container(horizontal=True, vertical_alignment="bottom"):
        share = form.ask("explore")
        label = plain(f"Or enough to find this much {state.run.roles.revenue} per customer")
        # A new key empties it once it has been used, so that it never overrules a later share.
        effect = st.number_input(label, 0.0, value=None, format="%g", key=f"effect {edits()}")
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
    if sent and outcomes:
        _measure(state, Stamped.of(sent), Stamped.of(outcomes))


def _measure(state: PlanState, sent: Stamped, outcomes: Stamped) -> None:
    """A list that was downloaded here is measured with the run and the people that made it."""
    scenario = _plan_of(sent)
    state = state_of(scenario) if scenario else state
    if state.file is None:
        raise InputError("Choose the audience that this list was made for, in the sidebar.")
    found = _results(state, sent, outcomes, scenario.digest if scenario else None, scenario)
    promised, realised = titled_results(found)
    source = f"From the run '{state.folder.path.name}', for '{state.file.path.name}'."
    caption = f"{source} The realised {found.units.gain} is measured on the randomised slice."
    text_table(results_table(promised, realised), caption)
    show_notices(found.notices)
    if is_read_only():
        return
    if scenario:
        by, name = records.known_as(), outcomes.path.name
        _put_on_card(scenario, Realised(by=by, outcomes=name, promised=promised, realised=realised))
    if found.roles and st.button("Train again on these results", type="primary"):
        stem = re.sub(r" round \d+$", "", state.folder.path.name)[:100]
        name = free_name(workspace(), "training", f"{stem} round", first=2)
        content = table_bytes(found.table, ".parquet")
        file = workspace().add_file(f"{outcomes.path.stem[:80]} for {stem}.parquet", content)
        options = next_options(state.folder.path, found, files()[file], _earlier_file)
        start("training", name, options)
        st.switch_page("pages/train.py")


def _put_on_card(scenario: Scenario, found: Realised) -> None:
    if before := records.latest(Realised, records.RESULTS, scenario.digest):
        if (before.promised, before.realised) == (found.promised, found.realised):
            return
        st.info(plain(f"Review has other results for this plan, from '{before.outcomes}'."))
        if not st.button("Replace them with these"):
            return
    records.add(records.RESULTS, scenario.digest, found)
    st.rerun()


def _plan_of(sent: Stamped) -> Scenario | None:
    if download := records.download_of(identity_of(sent.path)):
        return download.plan
    saved = workspace().scenarios()
    help = "The list was not downloaded here, or has been saved again since."
    chosen = (
        st.selectbox("The plan that made it", [*saved], None, placeholder="This page's", help=help)
        if saved
        else None
    )
    return Scenario.read_file(saved[chosen]) if chosen else None


def _earlier_file(file: DataFile) -> Path:
    if file.name.startswith("the data frame"):
        raise InputError(
            "This run learnt from a data frame, which the next round needs too. Train that round "
            "in Python, with `previous`."
        )
    return file.among(files().values())


@st.cache_resource(max_entries=2, show_spinner="Joining the results")
def _results(
    state: PlanState, sent: Stamped, outcomes: Stamped, digest: str | None, _saved: Scenario | None
) -> Results:
    return join_results(state.audience, read_table(sent.path), read_table(outcomes.path), _saved)
