"""An empty workspace trains the sample by itself."""

from contextlib import suppress

import streamlit as st

from pages.state.store import workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.pickers import pin_of
from pages.widgets.setup import SAMPLE_SETUP
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import NameTaken, start_job
from shadowprice.options.training import TrainOptions

SAMPLE_RUN = "Sample (simulated)"


def require_a_run() -> None:
    """Return if the workspace holds a run; otherwise show the sample's training and stop."""
    if workspace().runs() or pin_of("uplift run"):
        return
    st.title("Welcome")
    st.write(
        "Shadowprice is learning from a simulated shop's experiment and log, so that you have "
        "something to try. This happens once, and takes a few seconds."
    )
    jobs = [job for job in Job.all(workspace().jobs, "training") if job.status().name == SAMPLE_RUN]
    if not jobs or jobs[0].status().state == "done":
        _start_sample()
        st.rerun()
    show_jobs(jobs[:1])
    if jobs[0].is_dismissed:
        st.button("Train the sample", on_click=_start_sample, type="primary")
    st.page_link("pages/data.py", label="Or bring your own data", icon=":material/arrow_forward:")
    st.stop()


def _start_sample() -> None:
    with suppress(NameTaken):  # Another browser started it first.
        start_job(workspace(), "training", SAMPLE_RUN, TrainOptions(**SAMPLE_SETUP.keywords))
