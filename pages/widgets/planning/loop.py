"""Randomise a slice now; measure it, and train again, when the results come back."""

import streamlit as st

from pages.widgets.messages import plain, show_notices
from pages.widgets.pickers import choose_file
from pages.widgets.planning.desk import Desk
from pages.widgets.store import Stamped, workspace
from pages.widgets.text_table import text_table
from shadowprice.api.background import Setup, free_name, start_training
from shadowprice.api.findings import Allocation
from shadowprice.api.looping import Results, results
from shadowprice.api.planning import slice_share
from shadowprice.data.writing import table_bytes
from shadowprice.reports.plans import results_table
from shadowprice.uplift.settings import Settings

_NO_FILE = "No file"


def loop_panel(desk: Desk, plan: Allocation | None) -> None:
    st.markdown("**Before sending:** give some people an offer by lot, to keep learning.")
    with st.form("slice"), st.container(horizontal=True, vertical_alignment="bottom"):
        share = 100 * float(desk.choices.terms.explore)
        percent = st.number_input("Share to randomise, %", 0.0, 100.0, share, format="%.3g")
        label = plain(f"Or enough to find this much {desk.record.roles.revenue} a head")
        effect = st.number_input(label, min_value=0.0, value=None, format="%g")
        if st.form_submit_button("Set the slice", type="primary"):
            desk.set_terms(
                explore=slice_share(desk.campaign(), effect) if effect else percent / 100
            )
            st.rerun()

    st.markdown("**Afterwards:** bring back the list that was sent, and each person's outcome.")
    left, right = st.columns(2)
    with left:
        sent = choose_file("The list", "sent", _NO_FILE, _NO_FILE)
    with right:
        outcomes = choose_file("Outcomes", "outcomes", _NO_FILE, _NO_FILE)
    if not (sent and outcomes and desk.file):
        return
    found = _results(desk.folder, desk.file, Stamped.of(sent), Stamped.of(outcomes))
    text_table(results_table(found), "Realised extra revenue is measured on the randomised slice.")
    show_notices(found.notices)
    if found.roles and st.button("Train again on these results", type="primary"):
        name = free_name(workspace(), "training", f"{desk.folder.path.name[:100]} round", first=2)
        file = workspace().add_file(f"{name}.parquet", table_bytes(found.table, ".parquet"))
        setup = Setup(experiment=workspace().files()[file], log=None, roles=found.roles)
        start_training(workspace(), name, setup, Settings())
        st.switch_page("pages/train.py")


@st.cache_resource(max_entries=2, show_spinner="Joining the results")
def _results(*sources: Stamped) -> Results:
    folder, people, sent, outcomes = (source.path for source in sources)
    return results(folder, people, sent, outcomes)
