"""A background job's progress, and how it ended."""

from collections.abc import Callable

import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.store import workspace
from pages.widgets.messages import plain, showing_bad_input, worded
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import start_again


@st.fragment(run_every=1)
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
        st.button(
            "Cancel",
            key=f"cancel {job.folder.name}",
            on_click=_as_writer,
            args=[job.cancel],
            disabled=is_read_only(),
        )


def show_ending(job: Job) -> None:
    """Say why a job has no result, and offer to go on with it."""
    status = job.status()
    name = plain(f"'{status.name}'")
    endings = {
        "cancelled": (st.info, f"{name} was cancelled."),
        "dead": (st.error, f"{name} is dead: it was killed, or ran out of memory or disk."),
        "failed": (st.error, f"{name} failed. {worded(status.message)}"),
    }
    if status.state not in endings:
        return
    box, text = endings[status.state]
    with st.container(horizontal=True, vertical_alignment="center"):
        box(text)
        help = "Long work goes on from its last checkpoint."
        is_resumed = st.button(
            "Resume", key=f"resume {job.folder.name}", help=help, disabled=is_read_only()
        )
        st.button(
            "Dismiss",
            key=f"dismiss {job.folder.name}",
            on_click=_as_writer,
            args=[job.dismiss],
            type="tertiary",
            disabled=is_read_only(),
        )
    if is_resumed:
        with showing_bad_input():
            require_writer()
            start_again(workspace(), job)
            st.rerun()


def show_jobs(jobs: list[Job]) -> None:
    """Every active job, and each that ended badly and was neither tried again nor dismissed."""
    names = set()
    with st.container():  # So that nothing below moves, and loses its input, as jobs come and go.
        for job in jobs:
            status = job.status()
            if status.is_active:
                watch(job)
            elif status.name not in names and not job.is_dismissed:
                show_ending(job)
            names.add(status.name)


def _as_writer(act: Callable[[], None]) -> None:
    with showing_bad_input():
        require_writer()
        act()
