"""The files and column roles of the Data page. Train and Compare read them from its inputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from pages.state.address import recall, remember, stored_input
from pages.state.pins import Pin, identity_of
from pages.state.records import subject_of
from pages.state.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES, Stamped, files, workspace
from pages.widgets.pickers import choose_file, choose_files, pin_of, scope_of
from pages.widgets.role_form import saved_roles
from shadowprice.data.simulator import ROLES
from shadowprice.errors import quoted
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainOptions

NOT_RANDOM = "Its offers were not given at random"
_NO_LOG, _REFUSED = "No log", "refused setup"


@dataclass(frozen=True)
class Setup:
    experiments: tuple[Path, ...]
    log: Path | None
    roles: ColumnRoles
    is_randomised: bool = True

    @property
    def has_log(self) -> bool:
        return TrainOptions(**self.keywords).has_log

    @property
    def keywords(self) -> dict[str, Any]:
        if not self.is_randomised:
            return self.roles.keywords(obs=self.experiments[0])
        return self.roles.keywords(rct=[*self.experiments], obs=self.log)

    @property
    def sources(self) -> str:
        """Its files, by the names that the pages know them by."""
        return quoted(map(_name_of, self._files))

    @property
    def digest(self) -> str:
        return subject_of(*map(identity_of, self._files), self.roles.keywords(), self.is_randomised)

    @property
    def _files(self) -> list[Path]:
        return [x for x in (*self.experiments, self.log) if x]


SAMPLE_SETUP = Setup((SAMPLES[SAMPLE_EXPERIMENT],), SAMPLES[SAMPLE_LOG], ROLES)


def choose_sources() -> tuple[tuple[Path, ...], Path | None]:
    """The experiments, and the log."""
    left, right = st.columns(2)
    with left:
        first = choose_file("Experiment", "experiment", SAMPLE_EXPERIMENT)
        assert first
        scope = scope_of("experiment")
        help = "With no experiment, a log alone gives a provisional run, and a way to test it."
        st.checkbox(NOT_RANDOM, help=help, **stored_input(_log_key(), not is_randomised()))
        if not is_randomised():
            return (first,), None
        others = {name: path for name, path in workspace().files().items() if path != first}
        help = "Other files with the same columns. Each has its own probabilities."
        more = choose_files("More experiments", f"more {scope}", others, help)
    with right:
        log = choose_file("Historical log (optional)", f"log {scope}", _usual_log(first), _NO_LOG)
    return (first, *more), log


def current_setup() -> Setup | None:
    """None, with a pointer to the Data page, while its choices are unfinished or refused."""
    known, scope = files(), scope_of("experiment")
    first = (pin := pin_of("experiment")) and pin.path(known)
    if not first:
        return SAMPLE_SETUP
    more = filter(None, (Pin(**x).path(known) for x in recall(f"more {scope}", [])))
    log = (pin_of(f"log {scope}") or Pin.of(_usual_log(first), known)).path(known)
    roles = saved_roles(Stamped.of(first), scope)
    chosen = ((first, *more), log) if is_randomised() else ((first,), None)
    setup = None if isinstance(roles, str) else Setup(*chosen, roles, is_randomised())
    if setup and setup.digest != recall(_REFUSED):
        return setup
    st.info("The choices on the Data page are not complete yet.")
    st.page_link("pages/data.py", label="Go to Data", icon=":material/arrow_forward:")
    return None


def is_randomised() -> bool:
    return not recall(_log_key(), False)


def take_as_log() -> None:
    remember(_log_key(), True)


def _log_key() -> str:
    return f"not random {scope_of('experiment')}"


def refuse(setup: Setup) -> None:
    """So that the other pages know without checking the files again."""
    remember(_REFUSED, setup.digest)


def _usual_log(experiment: Path) -> str:
    return SAMPLE_LOG if experiment in SAMPLE_SETUP.experiments else _NO_LOG


def _name_of(path: Path) -> str:
    return next((name for name, sample in SAMPLES.items() if sample == path), path.name)
