"""Why these people?"""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.text_table import text_table
from shadowprice.api.explain import explain
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.explanation import Explanation
from shadowprice.reports import plans


def panel(state: PlanState, plan: Allocation | None) -> None:
    if plan is None:
        return
    features = [feature.name for feature in state.run.encoder.features]
    by = st.selectbox(
        "Segments by", state.columns or features, None, placeholder="The feature that matters most"
    )
    found = _explained(state, state.choices.terms, plan.budget, by, plan)
    segments = plans.segments_table(found, plan.units).rename(columns={"Segment": found.by})
    text_table(segments, f"{plan.units.a_return} The intervals are 95%.")
    st.markdown("**What drives the choice**")
    with st.container(width=420):
        text_table(plans.drivers_table(found))
    st.markdown("**Rules that a CRM could run**")
    text_table(plans.tree_table(found), plans.tree_sentence(found, plan.units))


@st.cache_resource(max_entries=16, show_spinner="Explaining")
def _explained(
    state: PlanState, terms: PlanTerms, budget: float, by: str | None, _plan: Allocation
) -> Explanation:
    """The first three name the plan, which the cache could not hash."""
    return explain(_plan, by)
