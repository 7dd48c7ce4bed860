"""Start, watch and cancel training, and open the runs that it made."""

from pathlib import Path

import streamlit as st

from pages.state.default_run import adopt, is_waiting
from pages.state.setup import Setup, current_setup
from pages.state.store import workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import plain, showing_bad_input
from pages.widgets.option_form import OptionForm
from shadowprice.errors import InputError
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import free_name, start_job
from shadowprice.options.training import TrainingSettings, TrainOptions
from shadowprice.planning.rounds import comparison_sentence
from shadowprice.runs.uplift_run import UpliftRecord
from shadowprice.runs.workspace import as_name
from shadowprice.training.device import available_devices
from shadowprice.uplift.registry import METHODS

_BUDGET_PERCENTS = range(5, 101, 5)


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
        _run_row(name, path, is_waiting(path, runs))
    if not runs:
        st.caption("None yet.")


def _form(setup: Setup) -> None:
    source = setup.experiment.name + (f" and {setup.log.name}" if setup.log else "")
    st.write(plain(f"Learn for whom each offer moves {setup.roles.revenue}, from {source}."))
    free = free_name(workspace(), "training", as_name(setup.experiment.stem[:60]))
    with st.container(border=True):
        form = OptionForm(TrainingSettings)
        left, middle, right, last = st.columns([3, 2, 2, 4])
        name = left.text_input("Run name", free)
        with middle:
            method = METHODS[form.ask_among("method", list(METHODS), TrainingSettings().method)]
        with right:
            form.ask_among("device", available_devices(), "auto")
        with last:
            budgets = _training_budgets(is_heeded=method.heeds("train_budget"))
        form.usual, form.values["train_budget"] = method.defaults, budgets
        with st.expander("More options"), st.container(horizontal=True):
            if setup.has_log and len(method.sources) > 1:
                form.ask_among("learn_from", method.sources, method.sources[0])
            unheeded = [x for x in TrainingSettings.declared() if not method.heeds(x)]
            form.ask_the_rest(without=("learn_from", "hyperparameters", *unheeded))
        if st.button("Start training", type="primary"):
            with showing_bad_input():
                start_job(
                    workspace(),
                    "training",
                    name.strip(),
                    TrainOptions(**setup.keywords, **form.given),
                )
                st.rerun()


def _training_budgets(is_heeded: bool) -> list[float] | None:
    option = TrainingSettings.declared()["train_budget"]
    percents = st.multiselect(
        option.label,
        _BUDGET_PERCENTS,
        [round(100 * share) for share in option.default],
        format_func="{}%".format,
        help=option.help,
        disabled=not is_heeded,
    )
    return [percent / 100 for percent in percents] if is_heeded else None


def _run_row(name: str, path: Path, is_candidate: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        try:
            record = UpliftRecord.read(path)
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
        lines = [f"**{plain(name)}**", f":gray[{plain(' · '.join(facts))}]"]
        if record.comparison:
            lines.append(plain(comparison_sentence(record)))
        st.markdown("  \n".join(lines), width="stretch")
        help = "Until then, everyone's pages open on the earlier run."
        if is_candidate and st.button("Replace the earlier run", key=f"adopt {name}", help=help):
            adopt(record)
            st.session_state["uplift run"] = name
            st.rerun()
        if st.button("Open run", key=f"open {name}"):
            st.session_state["uplift run"] = name
            st.switch_page("pages/budget.py")


if __name__ == "__main__":
    train()
