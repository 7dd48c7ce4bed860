"""Randomise a slice now; measure it, and train again, when the results come back."""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import Stamped, workspace
from pages.widgets.messages import plain, show_notices
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file
from pages.widgets.text_table import text_table
from shadowprice.api.results import results
from shadowprice.data.io.writing import table_bytes
from shadowprice.jobs.queue import free_name, start_job
from shadowprice.options.planning import PlanTerms
from shadowprice.options.training import TrainOptions
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.results import Results
from shadowprice.reports.plans import results_table

_NO_FILE = "No file"


def next_round_panel(state: PlanState, plan: Allocation | None) -> None:
    st.markdown("**Before sending:** give some people an offer at random, to keep learning.")
    with st.form("slice"), st.container(horizontal=True, vertical_alignment="bottom"):
        share = OptionForm(PlanTerms, usual=state.choices.terms.keywords()).ask("explore")
        label = plain(f"Or enough to find this much {state.run.roles.revenue} per customer")
        effect = st.number_input(label, min_value=0.0, value=None, format="%g")
        if st.form_submit_button("Set the slice", type="primary"):
            state.set_terms(explore=state.campaign().slice_share(effect) if effect else share)
            st.rerun()

    st.markdown("**Afterwards:** bring back the list that was sent, and each person's outcome.")
    left, right = st.columns(2)
    with left:
        sent = choose_file("The list", "sent", _NO_FILE, _NO_FILE)
    with right:
        outcomes = choose_file("Outcomes", "outcomes", _NO_FILE, _NO_FILE)
    if not (sent and outcomes and state.file):
        return
    found = _results(state.folder, state.file, Stamped.of(sent), Stamped.of(outcomes))
    text_table(results_table(found), "Realised extra revenue is measured on the randomised slice.")
    show_notices(found.notices)
    if found.roles and st.button("Train again on these results", type="primary"):
        name = free_name(workspace(), "training", f"{state.folder.path.name[:100]} round", first=2)
        file = workspace().add_file(f"{name}.parquet", table_bytes(found.table, ".parquet"))
        options = TrainOptions(rct=workspace().files()[file], **found.roles.keywords())
        start_job(workspace(), "training", name, options)
        st.switch_page("pages/train.py")


@st.cache_resource(max_entries=2, show_spinner="Joining the results")
def _results(*sources: Stamped) -> Results:
    folder, people, sent, outcomes = (source.path for source in sources)
    return results(folder, people, sent, outcomes)
