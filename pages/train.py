"""Start, watch and cancel training, and open the runs that it made."""

from functools import partial
from pathlib import Path

import streamlit as st

from pages.server.visitors import is_read_only
from pages.state.address import recall, stored_input
from pages.state.default_run import adopt, is_waiting
from pages.state.store import workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import plain, show_error, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import open_run
from pages.widgets.setup import Setup, current_setup
from pages.widgets.tasks import jobs_of, start_button
from shadowprice.errors import InputError
from shadowprice.jobs.job import Job
from shadowprice.options.training import TrainingSettings, TrainOptions
from shadowprice.planning.rounds import comparison_sentence
from shadowprice.runs.uplift_run import UpliftRecord
from shadowprice.training.device import available_devices
from shadowprice.uplift.registry import METHODS

_BUDGET_PERCENTS = range(5, 101, 5)


def train() -> None:
    st.title("Train")
    setup = None
    with st.container(), showing_bad_input():
        if setup := current_setup():
            _form(setup)
    jobs = Job.all(workspace().jobs, "training")
    show_jobs(jobs_of("training", is_mine=False) if setup else jobs)
    runs = workspace().runs()
    if jobs and (latest := jobs[0].status()).state == "done" and latest.name in runs:
        st.success(plain(f"'{latest.name}' is trained. Open it below."))
    st.header("Runs")
    for name, path in runs.items():
        _run_row(name, path, is_waiting(path, runs))
    if not runs:
        st.caption("None yet.")


def _form(setup: Setup) -> None:
    st.write(plain(f"Learn for whom each offer moves {setup.roles.revenue}, from {setup.sources}."))
    with st.container(border=True):
        form = OptionForm(TrainingSettings, "training")
        left, middle, right = st.columns([1, 1, 2])
        with left:
            method = METHODS[form.ask_among("method", list(METHODS), TrainingSettings().method)]
        with middle:
            form.ask_among("device", available_devices(), "auto")
        with right:
            budgets = _training_budgets(is_heeded=method.heeds("train_budget"))
        form.scope = f"training {form.values['method']}"  # Each has its own defaults.
        form.usual, form.values["train_budget"] = method.defaults, budgets
        with st.expander("More options"), st.container(horizontal=True):
            if setup.has_log and len(method.sources) > 1:
                form.ask_among("learn_from", method.sources, method.sources[0])
            unheeded = [x for x in TrainingSettings.declared() if not method.heeds(x)]
            form.ask_the_rest(without=("learn_from", "hyperparameters", *unheeded))
        options = partial(TrainOptions, **setup.keywords, **form.given)
        start_button("training", "Start training", setup.experiments[0], options)


def _training_budgets(is_heeded: bool) -> list[float] | None:
    option = TrainingSettings.declared()["train_budget"]
    percents = st.multiselect(
        option.label,
        _BUDGET_PERCENTS,
        format_func="{}%".format,
        help=option.help,
        disabled=not is_heeded,
        **stored_input(option.name, recall(option.name, [round(100 * x) for x in option.default])),
    )
    return [percent / 100 for percent in percents] if is_heeded else None


def _run_row(name: str, path: Path, is_candidate: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        try:
            record = UpliftRecord.read(path)
        except InputError as error:
            show_error(error)
            return
        effort = record.effort
        facts = (
            f"{record.created.astimezone():%Y-%m-%d %H:%M}",
            record.learner or record.settings.method,
            record.sizes + ", provisional" * record.is_provisional,
            effort.device,
            f"{effort.training_seconds:.0f} s",
            f"{effort.rows_seen / effort.training_seconds:,.0f} rows a second",
        )[: 3 if record.is_adopted else None]
        lines = [f"**{plain(name)}**", f":gray[{plain(' · '.join(facts))}]"]
        if record.comparison:
            lines.append(plain(comparison_sentence(record)))
        st.markdown("  \n".join(lines), width="stretch")
        help = "Until then, everyone's pages open on the earlier run."
        if is_candidate and st.button(
            "Replace the earlier run", key=f"adopt {name}", help=help, disabled=is_read_only()
        ):
            adopt(record)
            open_run("uplift", name)
            st.rerun()
        if st.button("Open run", key=f"open {name}"):
            open_run("uplift", name)
            st.switch_page("pages/budget.py")


if __name__ == "__main__":
    train()
