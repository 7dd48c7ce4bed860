"""What the Conversion, Overlap and Bidding pages share: a sample run, and starting a new one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import showing_bad_input
from pages.widgets.pickers import choose, choose_run
from pages.widgets.store import SAMPLE_POLICIES, SAMPLES, Stamped, columns_of, workspace
from shadowprice.api.background import NameTaken, free_name, start_run
from shadowprice.data.roles import guess_column
from shadowprice.offline_eval.simulator import ROLES
from shadowprice.runs.jobs import Job, Kind
from shadowprice.runs.workspace import as_name

SAMPLE_EVALUATION = {"file": SAMPLES[SAMPLE_POLICIES], **asdict(ROLES), "controls": True}
_NONE = "(none)"


def show_progress(kind: Kind, sample: dict[str, Any]) -> None:
    """Of this kind's jobs. The first visit starts one on the simulated sample."""
    if not workspace().runs(kind) and not Job.all(workspace().jobs, kind):
        with suppress(NameTaken):  # Another browser started it first.
            start_run(workspace(), kind, f"Sample {kind} (simulated)", sample)
    show_jobs(Job.all(workspace().jobs, kind))


def run_or_sample(kind: Kind, sample: dict[str, Any], label: str = "Run") -> Stamped | None:
    """The chosen run of this kind; None until there is one."""
    show_progress(kind, sample)
    runs = workspace().runs(kind)
    if (started := st.session_state.get(f"started {kind}")) in runs:
        st.session_state[f"{kind} run"] = started
        del st.session_state[f"started {kind}"]
    return choose_run(kind, label) if runs else None


def column_chooser(file: Stamped, kind: Kind) -> Callable[..., str | None]:
    """Makes select boxes for a file's columns, each starting at the likeliest of some names."""
    columns = columns_of(file)

    def column(label: str, names: str, is_optional: bool = False) -> str | None:
        options: Sequence[str] = [_NONE, *columns] if is_optional else columns
        guess = guess_column(columns, names) or _NONE
        name = choose(label, options, guess, f"{kind} {file.path} {label}")
        return None if name == _NONE else name

    return column


def start_button(
    kind: Kind, label: str, file: Path | None, arguments: dict[str, Any] | None
) -> None:
    """`arguments` is None while the form is unfinished."""
    free = free_name(workspace(), kind, as_name(file.stem[:60]) if file else kind.title())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Run name", free, width=320).strip()
        is_pressed = st.button(label, type="primary", disabled=arguments is None)
    if is_pressed and arguments:
        with showing_bad_input():
            start_run(workspace(), kind, name, {"file": file, **arguments} if file else arguments)
            st.session_state[f"started {kind}"] = name
            st.rerun()
