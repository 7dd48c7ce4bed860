"""What the Conversion, Overlap and Bidding pages share: a sample run, and starting a new one."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import streamlit as st

from pages.state.store import SAMPLE_POLICIES, SAMPLES, Stamped, workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import showing_bad_input
from pages.widgets.pickers import choose_run
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import NameTaken, free_name, start_job
from shadowprice.offline_eval.simulator import ROLES
from shadowprice.options.model import Options
from shadowprice.options.offline_eval import OpeOptions
from shadowprice.runs.workspace import as_name

SAMPLE_EVALUATION = OpeOptions(file=SAMPLES[SAMPLE_POLICIES], **ROLES.keywords(), controls=True)


def show_progress(kind: str, sample: Options) -> None:
    """Of this kind's jobs. The first visit starts one on the simulated sample."""
    if not workspace().runs(kind) and not Job.all(workspace().jobs, kind):
        with suppress(NameTaken):  # Another browser started it first.
            start_job(workspace(), kind, f"Sample {kind} (simulated)", sample)
    show_jobs(Job.all(workspace().jobs, kind))


def run_or_sample(kind: str, sample: Options, label: str = "Run") -> Stamped | None:
    """The chosen run of this kind; None until there is one."""
    show_progress(kind, sample)
    runs = workspace().runs(kind)
    if (started := st.session_state.get(f"started {kind}")) in runs:
        st.session_state[f"{kind} run"] = started
        del st.session_state[f"started {kind}"]
    return choose_run(kind, label) if runs else None


def start_button(
    kind: str, label: str, file: Path | None, options: Callable[[], Options] | None
) -> None:
    """`options` is None while the form is unfinished. What it refuses is shown on a click."""
    free = free_name(workspace(), kind, as_name(file.stem[:60]) if file else kind.title())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Run name", free, width=320).strip()
        is_pressed = st.button(label, type="primary", disabled=options is None)
    if is_pressed and options:
        with showing_bad_input():
            start_job(workspace(), kind, name, options())
            st.session_state[f"started {kind}"] = name
            st.rerun()
