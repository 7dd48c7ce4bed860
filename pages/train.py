"""Start, watch and cancel training, and open the runs that it made."""

from itertools import count
from pathlib import Path

import streamlit as st

from pages.widgets.entry import through_app
from pages.widgets.job_progress import show_ending, watch
from pages.widgets.messages import plain
from pages.widgets.setup import Setup, current_setup
from pages.widgets.store import workspace
from shadowprice.api.background import start_training, taken_names
from shadowprice.errors import InputError
from shadowprice.runs.jobs import Job
from shadowprice.runs.uplift_run import Record
from shadowprice.training.device import available_devices
from shadowprice.uplift.settings import Settings

_BUDGET_PERCENTS = range(5, 101, 5)


def train() -> None:
    st.title("Train")
    if setup := current_setup():
        _form(setup)
    else:
        st.info("The choices on the Data page are not complete yet.")
        st.page_link("pages/data.py", label="Go to Data", icon=":material/arrow_forward:")
    _jobs()
    st.subheader("Runs")
    runs = workspace().runs()
    for name, path in runs.items():
        _run_row(name, path)
    if not runs:
        st.caption("None yet.")


def _form(setup: Setup) -> None:
    source = setup.experiment.name + (f" and {setup.log.name}" if setup.log else " alone")
    st.write(
        plain(f"Learn who brings more {setup.roles.revenue} under which offer, from {source}.")
    )
    taken = taken_names(workspace())
    free = next(
        name for n in count(1) if (name := f"{setup.experiment.stem[:60]} {n}") not in taken
    )
    with st.form("train"):
        left, middle, right = st.columns([2, 1, 3])
        name = left.text_input("Run name", free)
        device = middle.selectbox("Device", available_devices())
        percents = right.multiselect(
            "Training budgets",
            _BUDGET_PERCENTS,
            [round(100 * share) for share in Settings.budgets],
            format_func="{}%".format,
            help="Places along the budget slider where the Bridge is judged.",
        )
        is_started = st.form_submit_button("Start training", type="primary")
    if is_started:
        try:
            settings = Settings(device=device, budgets=tuple(x / 100 for x in sorted(percents)))
            start_training(
                workspace(), name.strip(), setup.experiment, setup.log, setup.roles, settings
            )
        except InputError as error:
            st.error(plain(str(error)), icon=":material/error:")
        else:
            st.rerun()


def _jobs() -> None:
    """Every active job, and how the latest one ended."""
    for place, job in enumerate(Job.all(workspace().jobs)):
        status = job.status()
        if status.is_active:
            watch(job)
        elif place == 0 and status.state == "done":
            st.success(plain(f"'{status.name}' is trained. Open it below."))
        elif place == 0:
            show_ending(status)


def _run_row(name: str, path: Path) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        try:
            record = Record.read(path)
        except InputError as error:
            st.error(plain(str(error)))
            return
        effort, log = record.effort, record.log
        facts = (
            f"{record.created.astimezone():%Y-%m-%d %H:%M}",
            record.settings.method,
            f"{record.experiment.rows:,} experiment rows",
            f"{log.rows:,} logged" if log else "no log",
            effort.device,
            f"{effort.training_seconds:.0f} s",
            f"{effort.rows_seen / effort.training_seconds:,.0f} rows a second",
        )
        st.markdown(f"**{plain(name)}**  \n:gray[{plain(' · '.join(facts))}]", width="stretch")
        if st.button("Open run", key=f"open {name}"):
            st.session_state["run"] = name
            st.switch_page("pages/budget.py")


if __name__ == "__main__":
    through_app(train)
