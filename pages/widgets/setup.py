"""The files and column roles that the Data page hands to the Train and Compare pages."""

import streamlit as st

from pages.widgets.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES
from shadowprice.api.background import Setup
from shadowprice.data.simulator import ROLES

SAMPLE_SETUP = Setup(experiment=SAMPLES[SAMPLE_EXPERIMENT], log=SAMPLES[SAMPLE_LOG], roles=ROLES)


def current_setup() -> Setup | None:
    """None, with a pointer to the Data page, while its choices are unfinished or refused."""
    setup: Setup | None = st.session_state.get("setup", SAMPLE_SETUP)
    if setup is None:
        st.info("The choices on the Data page are not complete yet.")
        st.page_link("pages/data.py", label="Go to Data", icon=":material/arrow_forward:")
    return setup


def set_setup(setup: Setup | None) -> None:
    st.session_state["setup"] = setup
