"""Why these people?"""

import streamlit as st

from pages.widgets.planning.desk import Desk
from pages.widgets.text_table import text_table
from shadowprice.allocation.terms import Terms
from shadowprice.api.explaining import Explanation, explain
from shadowprice.api.findings import Allocation
from shadowprice.reports import plans


def explain_panel(desk: Desk, plan: Allocation | None) -> None:
    if plan is None:
        return
    features = [feature.name for feature in desk.record.blueprint.encoder.features]
    by = st.selectbox("Segments by", features, None, placeholder="The feature that matters most")
    found = _explained(desk, desk.choices.terms, plan.budget, by, plan)
    segments = plans.segments_table(found).rename(columns={"Segment": found.by})
    text_table(segments, "Returns are extra revenue for each unit spent, with 95% intervals.")
    left, right = st.columns([1, 3])
    with left:
        st.markdown("**What drives the choice**")
        text_table(plans.drivers_table(found))
    with right:
        st.markdown("**Rules that a CRM could run**")
        text_table(plans.tree_table(found), plans.tree_sentence(found, desk.record.roles.revenue))


@st.cache_resource(max_entries=16, show_spinner="Explaining")
def _explained(
    desk: Desk, terms: Terms, budget: float, by: str | None, _plan: Allocation
) -> Explanation:
    """The first three name the plan, which the cache could not hash."""
    return explain(_plan, by)
