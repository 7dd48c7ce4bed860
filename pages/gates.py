"""For whom does the log mislead, and what did the Bridge earn?"""

from contextlib import suppress

import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.address import recall, remember
from pages.state.default_run import default_run
from pages.state.pins import Pin
from pages.state.store import Stamped, cached, files, workspace
from pages.widgets.first_run import require_a_run
from pages.widgets.gate_views import (
    FIXED_GATES,
    choose_outcome,
    show_findings,
    show_gates,
    show_live,
)
from pages.widgets.job_progress import show_jobs, watch
from pages.widgets.league import show_league_table
from pages.widgets.messages import plain, showing_bad_input, worded
from pages.widgets.pickers import choose_pinned, pin_of
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import NameTaken, start_job
from shadowprice.planning.fixed_gates import better_fixed_gate, fixed_gate_comparison
from shadowprice.reports.gate_table import why_no_gates
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun

_ALONE = "No other run"


def gates() -> None:
    active = [job for job in Job.all(workspace().jobs, "training") if job.status().is_active]
    if not active:
        require_a_run()
    st.title("Gates")
    # It opens on the plan's run. Looking at another never changes the plan.
    runs, planned = workspace().runs(), pin_of("uplift run")
    key = f"gates of {planned and planned.identity}"
    if planned and not pin_of(key):
        remember(key, planned)
    # The run that was being watched stays on the page when its job ends.
    if (watched := recall("watched job")) in runs:
        remember(key, Pin.of(watched, runs))
        remember("watched job", None)
    with st.container():
        for job in active:
            watch(job)
            show_live(job)
            st.divider()
    if active:
        remember("watched job", active[-1].status().name)
    if not runs:
        return
    with showing_bad_input():
        with st.sidebar:
            first = choose_pinned("Run", key, runs, default_run(runs)).path(runs)
        assert first
        others = {name: path for name, path in runs.items() if path != first}
        with st.sidebar:
            pin = choose_pinned("Side by side with", f"beside {first.name}", others, _ALONE, _ALONE)
        folders = [Stamped.of(path) for path in (first, pin.path(others)) if path]
        for column, folder in zip(st.columns(len(folders), gap="large"), folders, strict=True):
            with column, showing_bad_input():
                _inspect(folder)


def _inspect(folder: Stamped) -> None:
    run = cached(UpliftRun, folder)
    name = folder.path.name
    if run.gates is None:
        st.info(worded(f"'{name}': {why_no_gates(run)}"))
        return
    if (fixed := run.record.settings.gate) is None:
        show_findings(folder, run.gates)
        _fixed_gate_test(name, run.record)
    else:
        st.info(plain(f"'{name}' had every gate fixed at {fixed:g}, so there is no verdict."))
    outcome = choose_outcome(run.record.blueprint.offers, f"outcome {name}")
    show_gates(folder, run.gates, outcome)


def _fixed_gate_test(run_name: str, record: UpliftRecord) -> None:
    """A collapse can be right, so only a fixed gate that does better shows harm."""
    name = f"{FIXED_GATES} {run_name[:80]} ({record.created:%Y-%m-%d %H.%M.%S})"
    if folder := workspace().comparisons().get(name):
        comparison = Comparison.read(folder)
        if gate := better_fixed_gate(comparison):
            st.warning(
                f"These gates are harmful: a fixed gate of {gate} does better. Train with that."
            )
        else:
            st.write("These gates do no harm: no fixed gate does clearly better.")
        with st.expander("Against fixed gates"):
            show_league_table(comparison)
        return
    jobs = [job for job in Job.all(workspace().jobs, "comparison") if job.status().name == name]
    show_jobs(jobs)
    help = "Trains again with every gate at 0, 0.25, 0.5, 0.75 and 1, and compares the plans."
    is_testing = bool(jobs) and jobs[0].status().is_active
    if not is_testing and st.button(
        "Test fixed gates", key=name, help=help, disabled=is_read_only()
    ):
        with showing_bad_input(), suppress(NameTaken):  # By a double click.
            require_writer()
            options = fixed_gate_comparison(record, list(files().values()))
            start_job(workspace(), "comparison", name, options)
            st.rerun()


if __name__ == "__main__":
    gates()
