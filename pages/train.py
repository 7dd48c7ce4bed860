"""Start, watch and cancel training, and open the runs that it made."""

from pathlib import Path

import streamlit as st

from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import plain, showing_bad_input
from pages.widgets.method_options import method_options
from pages.widgets.setup import current_setup
from pages.widgets.store import workspace
from shadowprice.api.background import Setup, free_name, start_training
from shadowprice.errors import InputError
from shadowprice.runs.jobs import Job
from shadowprice.runs.uplift_run import Record
from shadowprice.runs.workspace import as_name
from shadowprice.training.device import available_devices
from shadowprice.uplift.registry import METHODS
from shadowprice.uplift.settings import Settings

_BUDGET_PERCENTS = range(5, 101, 5)
_METHOD_HELP = "If in doubt, keep bi-dfcl. The Compare page shows which does best on your data."


def train() -> None:
    st.title("Train")
    if setup := current_setup():
        _form(setup)
    jobs = Job.all(workspace().jobs, "training")
    show_jobs(jobs)
    runs = workspace().runs()
    if jobs and (latest := jobs[0].status()).state == "done" and latest.name in runs:
        st.success(plain(f"'{latest.name}' is trained. Open it below."))
    st.subheader("Runs")
    for name, path in runs.items():
        _run_row(name, path)
    if not runs:
        st.caption("None yet.")


def _form(setup: Setup) -> None:
    source = setup.experiment.name + (f" and {setup.log.name}" if setup.log else "")
    st.write(
        plain(f"Learn who brings more {setup.roles.revenue} under which offer, from {source}.")
    )
    free = free_name(workspace(), "training", as_name(setup.experiment.stem[:60]))
    with st.container(border=True):
        left, middle, right, last = st.columns([3, 2, 2, 4])
        name = left.text_input("Run name", free)
        method = middle.selectbox("Method", list(METHODS), help=_METHOD_HELP)
        device = right.selectbox("Device", available_devices())
        percents = last.multiselect(
            "Training budgets",
            _BUDGET_PERCENTS,
            [round(100 * share) for share in Settings.budgets],
            format_func="{}%".format,
            help="Places along the budget slider where decisions are judged in training.",
            disabled="budgets" not in METHODS[method].options,
        )
        options = method_options(method, has_log=setup.has_log)
        if "budgets" in METHODS[method].options:
            options["budgets"] = tuple(percent / 100 for percent in sorted(percents))
        if st.button("Start training", type="primary"):
            with showing_bad_input():
                start_training(
                    workspace(), name.strip(), setup, Settings(method, device=device, **options)
                )
                st.rerun()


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
            st.session_state["uplift run"] = name
            st.switch_page("pages/budget.py")


if __name__ == "__main__":
    train()
