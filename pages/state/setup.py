"""The files and column roles that the Data page hands to the Train and Compare pages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from pages.state.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES
from shadowprice.data.simulator import ROLES
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import StudyOptions


@dataclass(frozen=True)
class Setup:
    experiment: Path
    log: Path | None
    roles: ColumnRoles
    more_experiments: tuple[Path, ...] = ()

    @property
    def has_log(self) -> bool:
        return StudyOptions(**self.keywords).has_log

    @property
    def keywords(self) -> dict[str, Any]:
        return self.roles.keywords(rct=[self.experiment, *self.more_experiments], obs=self.log)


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
