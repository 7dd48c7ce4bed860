"""What if an offer costs us more, or less?"""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.option_form import OptionForm
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import NEW_PRICES


def prices_panel(state: PlanState, plan: Allocation | None) -> None:
    form = OptionForm(PlanTerms, usual=state.choices.terms.keywords(), labels=state.run.labels)
    # Rules and the slice have panels of their own.
    names = [name for name in PlanTerms.declared() if name not in ("rules", "explore")]
    st.caption(NEW_PRICES)
    with st.form("prices"):
        for name, column in zip(names, st.columns(len(names)), strict=True):
            with column:
                form.ask(name)
        if st.form_submit_button("Plan at these prices", type="primary"):
            state.set_terms(**form.given)
            st.rerun()
    # An input that starts with a number cannot be emptied.
    if state.choices.terms.reserve is not None and st.button("Hold back automatically"):
        state.set_terms(reserve=None)
        st.rerun()
