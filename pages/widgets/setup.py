"""The files and column roles that the Data page hands to the Train page."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from pages.widgets.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES
from shadowprice.data.roles import Roles
from shadowprice.data.simulator import ROLES


@dataclass(frozen=True)
class Setup:
    experiment: Path
    log: Path | None
    roles: Roles


SAMPLE_SETUP = Setup(SAMPLES[SAMPLE_EXPERIMENT], SAMPLES[SAMPLE_LOG], ROLES)


def current_setup() -> Setup | None:
    """None while the Data page's choices are unfinished or refused."""
    setup: Setup | None = st.session_state.get("setup", SAMPLE_SETUP)
    return setup


def set_setup(setup: Setup | None) -> None:
    st.session_state["setup"] = setup
