"""Did the Bridge learn anything?"""

import streamlit as st

from pages.state.store import Stamped, cached, files, workspace
from pages.widgets.first_run import require_a_run
from pages.widgets.gate_views import choose_outcome, show_gates, show_live, show_verdict
from pages.widgets.job_progress import show_jobs, watch
from pages.widgets.league import show_league_table
from pages.widgets.messages import showing_bad_input
from pages.widgets.pickers import choose, choose_run
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import start_job
from shadowprice.planning.fixed_gates import better_fixed_gate, fixed_gate_comparison
from shadowprice.reports.gate_table import why_no_gates
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun

_ALONE = "No other run"


def gates() -> None:
    require_a_run()
    st.title("Gates")
    for job in Job.all(workspace().jobs, "training"):
        if job.status().is_active:
            watch(job)
            show_live(job)
            st.divider()

    folders = [choose_run()]
    runs = workspace().runs()
    with st.sidebar:
        others = [name for name in runs if name != folders[0].path.name]
        other = choose("Side by side with", [_ALONE, *others], _ALONE, "other run")
    if other in runs:
        folders.append(Stamped.of(runs[other]))
    for column, folder in zip(st.columns(len(folders), gap="large"), folders, strict=True):
        with column, showing_bad_input():
            _inspect(folder, len(folders))


def _inspect(folder: Stamped, n_runs: int) -> None:
    run = cached(UpliftRun, folder)
    name = folder.path.name
    if n_runs > 1:
        st.text(name)
    if run.gates is None:
        st.info(why_no_gates(run))
        return
    show_verdict(run.gates.snapshots)
    if run.record.settings.gate is None:
        _fixed_gate_test(name, run.record)
    outcome = choose_outcome(run.record.blueprint.offers, f"outcome {name}")
    show_gates(folder, run.gates, outcome, n_runs)


def _fixed_gate_test(run_name: str, record: UpliftRecord) -> None:
    """A collapse can be right, so only a fixed gate that does better shows harm."""
    name = f"Fixed gates for {run_name[:80]} ({record.created:%Y-%m-%d %H.%M.%S})"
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
    if not is_testing and st.button("Test fixed gates", key=name, help=help):
        with showing_bad_input():
            options = fixed_gate_comparison(record, list(files().values()))
            start_job(workspace(), "comparison", name, options)
            st.rerun()


if __name__ == "__main__":
    gates()
