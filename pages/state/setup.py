"""The files and column roles that the Data page hands to the Train and Compare pages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from pages.state.address import recall, remember
from pages.state.pins import Pin
from pages.state.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES, files
from shadowprice.data.simulator import ROLES
from shadowprice.errors import quoted
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import StudyOptions

_KEY = "setup"


@dataclass(frozen=True)
class Setup:
    experiments: tuple[Path, ...]
    log: Path | None
    roles: ColumnRoles

    @property
    def has_log(self) -> bool:
        return StudyOptions(**self.keywords).has_log

    @property
    def keywords(self) -> dict[str, Any]:
        return self.roles.keywords(rct=[*self.experiments], obs=self.log)

    @property
    def sources(self) -> str:
        """Its files, by the names that the pages know them by."""
        return quoted(map(_name_of, filter(None, (*self.experiments, self.log))))


SAMPLE_SETUP = Setup((SAMPLES[SAMPLE_EXPERIMENT],), SAMPLES[SAMPLE_LOG], ROLES)


def current_setup() -> Setup | None:
    """None, with a pointer to the Data page, while its choices are unfinished or refused."""
    stored = recall(_KEY)
    if stored is None:
        return SAMPLE_SETUP
    if not stored:
        st.info("The choices on the Data page are not complete yet.")
        st.page_link("pages/data.py", label="Go to Data", icon=":material/arrow_forward:")
        return None
    known = files()
    log, *experiments = (Pin(**pin).path(known) for pin in stored["files"])
    return Setup(tuple(filter(None, experiments)), log, ColumnRoles(**stored["roles"]))


def set_setup(setup: Setup | None) -> None:
    if setup is None:
        remember(_KEY, {})
        return
    known = files()
    pins = [Pin.of(_name_of(x) if x else "", known) for x in (setup.log, *setup.experiments)]
    remember(_KEY, {"files": pins, "roles": setup.roles.keywords()})


def _name_of(path: Path) -> str:
    return next((name for name, sample in SAMPLES.items() if sample == path), path.name)
