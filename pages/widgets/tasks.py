"""Starting a job, and what the pages that do so share."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import streamlit as st

from pages.server.visitors import is_read_only, require_writer, visitor
from pages.state import records
from pages.state.address import recall, remember, stored_input
from pages.state.pins import identity_of
from pages.state.store import SAMPLE_POLICIES, SAMPLES, Stamped, workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import plain, showing_bad_input
from pages.widgets.pickers import choose_run, open_run, pin_of
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import NameTaken, expect_a_job, free_name, start_job
from shadowprice.jobs.requests import COMPARISON
from shadowprice.offline_eval.simulator import ROLES
from shadowprice.options.model import Options
from shadowprice.options.offline_eval import OpeOptions
from shadowprice.runs.activity import Act
from shadowprice.runs.workspace import as_name

SAMPLE_EVALUATION = OpeOptions(file=SAMPLES[SAMPLE_POLICIES], **ROLES.keywords(), controls=True)
_DOUBLE_CLICK_SECONDS = 3
_STARTING = threading.Lock()
_last_starts: dict[tuple[str, str], tuple[Options, str, float]] = {}


def start(kind: str, name: str, options: Options, is_typed: bool = False) -> None:
    """The second half of a double click starts nothing. Another typed name is another job."""
    require_writer()
    starter, act = (visitor(), kind), Act(by=records.known_as())
    # The second click may run beside the first, and may end it at any call to Streamlit.
    with _STARTING:
        before, earlier, when = _last_starts.get(starter, (None, name, 0.0))
        is_same = before == options and (name == earlier or not is_typed)
        if is_same and time.monotonic() - when < _DOUBLE_CLICK_SECONDS:
            name = earlier
        else:
            start_job(workspace(), kind, name, options)
            records.add(records.STARTS, records.subject_of(name), act)
            _last_starts[starter] = options, name, time.monotonic()
    remember(f"started {kind}", name)
    st.session_state["jobs started"] = st.session_state.get("jobs started", 0) + 1


def start_sample(kind: str, sample: Options, name: str = "") -> None:
    """At the first visit."""
    made = workspace().comparisons() if kind == COMPARISON else workspace().runs(kind)
    if not made and not Job.all(workspace().jobs, kind):
        with suppress(NameTaken):  # Another browser started it first.
            start_job(workspace(), kind, name or f"Sample {kind} (simulated)", sample)


def jobs_of(kind: str, is_mine: bool) -> list[Job]:
    mine = recall(f"started {kind}")
    return [x for x in Job.all(workspace().jobs, kind) if (x.status().name == mine) == is_mine]


def finished(kind: str) -> str | None:
    """The name of the job that this plan started, once, when it is done."""
    jobs = jobs_of(kind, is_mine=True)
    if not jobs or jobs[0].status().state != "done":
        return None
    remember(f"started {kind}", None)
    return jobs[0].status().name


def run_or_sample(kind: str, sample: Options, label: str = "Run") -> Stamped | None:
    """The chosen run of this kind; None until there is one."""
    if name := finished(kind):
        open_run(kind, name)
    start_sample(kind, sample)
    show_jobs(jobs_of(kind, is_mine=False))
    has_run = workspace().runs(kind) or pin_of(f"{kind} run")
    return Stamped.of(choose_run(kind, label)) if has_run else None


def start_button(
    kind: str, label: str, file: Path | None, options: Callable[[], Options] | None
) -> None:
    """`options` is None while the form is unfinished. The job, or its refusal, is shown below."""
    key = f"name of {kind} {file and identity_of(file)}"
    stem = as_name(file.name.partition(".")[0][:60]) if file else kind.title()
    # It is suggested once, so that nothing a colleague does changes what is being typed.
    stem, suggested = st.session_state.setdefault(
        f"suggested {key} {st.session_state.get('jobs started')}",
        (stem, free_name(workspace(), kind, stem)),
    )
    is_comparison = kind == COMPARISON
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = "Comparison name" if is_comparison else "Run name"
        shown = stored_input(key, recall(key) or suggested)
        name = str(st.text_input(title, width=320, **shown)).strip()
        is_pressed = st.button(label, type="primary", disabled=options is None or is_read_only())
    with st.container(), showing_bad_input():
        if not (is_typed := name != suggested):
            name = free_name(workspace(), kind, stem)
        is_asked = is_pressed or st.session_state.get(f"replace {kind}")
        if is_comparison and is_asked and name in workspace().comparisons():
            st.warning(plain(f"'{name}' exists. Choose another name, or replace its result."))
            is_pressed = st.button("Replace it, reusing its fits", key=f"replace {kind}")
        if is_pressed and options:
            start(kind, name, options(), is_typed)
            remember(key, None)
            st.rerun()
    show_jobs(jobs_of(kind, is_mine=True))
    if options and not is_read_only():
        expect_a_job(workspace())
