"""A background job's progress, and how it ended."""

import streamlit as st

from pages.widgets.messages import plain
from shadowprice.runs.jobs import Job, Status


@st.fragment(run_every=0.5)
def watch(job: Job) -> None:
    """Follow an active job. When it ends, the whole page is drawn again."""
    status = job.status()
    if not status.is_active:
        st.rerun()
    progress = status.progress
    speed = f" · {progress.rows_per_second:,.0f} rows a second" if progress.rows_per_second else ""
    device = f" · {progress.device}" if progress.device else ""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(progress.share, plain(f"{status.name}: {progress.stage}{speed}{device}"))
        st.button("Cancel", key=f"cancel {job.folder.name}", on_click=job.cancel)


def show_ending(status: Status) -> None:
    """Say why a job has no result."""
    name = plain(f"'{status.name}'")
    if status.state == "cancelled":
        st.info(f"{name} was cancelled.")
    elif status.state == "dead":
        st.error(f"{name} was stopped from outside. Start it again.")
    elif status.state == "failed":
        st.error(f"{name} failed. {plain(status.message)}")


def show_jobs(jobs: list[Job]) -> None:
    """Every active job, and how the latest one ended."""
    for place, job in enumerate(jobs):
        status = job.status()
        if status.is_active:
            watch(job)
        elif place == 0:
            show_ending(status)
