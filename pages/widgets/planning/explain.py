"""Why these people?"""

import streamlit as st

from pages.widgets.planning.desk import Desk
from pages.widgets.text_table import text_table
from shadowprice.api.explaining import explain
from shadowprice.api.findings import Allocation
from shadowprice.reports import plans


def explain_panel(desk: Desk, plan: Allocation | None) -> None:
    if plan is None:
        return
    features = [feature.name for feature in desk.record.blueprint.encoder.features]
    by = st.selectbox("Segments by", features, None, placeholder="The feature that matters most")
    found = explain(plan, by)
    segments = plans.segments_table(found).rename(columns={"Segment": found.by})
    text_table(segments, "Returns are extra revenue for each unit spent, with 95% intervals.")
    left, right = st.columns([1, 3])
    with left:
        st.markdown("**What drives the choice**")
        text_table(plans.drivers_table(found))
    with right:
        st.markdown("**Rules that a CRM could run**")
        text_table(plans.tree_table(found), plans.tree_sentence(found, desk.record.roles.revenue))
