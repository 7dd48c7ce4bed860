"""The Budget page's sidebar: who the audience's people are, and what their list carries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from pages.state.address import recall, remember, stored_input
from pages.state.pins import identity_of
from pages.state.plan_state import PlanState, campaign_key
from pages.state.store import (
    OWN_PEOPLE,
    SAMPLE_AUDIENCE,
    Stamped,
    columns_of,
    files,
    sample_fingerprints,
    workspace,
)
from pages.widgets.pickers import choose_file, choose_files, scope_of, upload_file
from pages.widgets.questions import show_questions
from shadowprice.data.design import Answer, Question
from shadowprice.data.keys import ROW
from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions, WithKeep
from shadowprice.runs.uplift_run import UpliftRun

_OPTIONS = AudienceOptions.declared() | WithKeep.declared()


def key_of(option: str, folder: Path) -> str:
    """Suppression goes by campaign, so it is never dropped unseen when the audience changes."""
    if option in ("audience", "suppress"):
        return f"{option} {campaign_key(Stamped.of(folder))}"
    return f"{option} {scope_of(key_of('audience', folder))}"


def choose_people(folder: Stamped, run: UpliftRun) -> tuple[PlanState, Sequence[str]]:
    """The plan's people, and the columns to keep on its list."""
    path = choose_file("Audience", key_of("audience", folder.path), _usual(run), OWN_PEOPLE)
    if path is None:
        if not run.has_rows:
            raise InputError("This run came without customer rows. Choose or upload an audience.")
        return PlanState(folder, None, suppress=_suppression_files(folder.path)), ()
    file = Stamped.of(path)
    columns = columns_of(file)

    def shown(option: str, choices: Sequence[str], is_several: bool = False) -> dict[str, Any]:
        declared, key = _OPTIONS[option], key_of(option, folder.path)
        # A column that the file has lost stays chosen, so the plan is refused and not changed.
        chosen = recall(key, [] if is_several else None)
        options = [*dict.fromkeys([*choices, *(chosen if is_several else filter(None, [chosen]))])]
        texts = {
            "label": declared.label,
            "help": declared.help,
            "placeholder": declared.hint.placeholder,
        }
        return {"options": options, **texts, **stored_input(key, chosen)}

    id_column = st.selectbox(index=None, **shown("id", [*columns, ROW]))
    repeats = None
    if recall(key_of("repeats", folder.path)):
        repeats = st.selectbox(index=None, **shown("repeats", _OPTIONS["repeats"].choices))
    keep = st.multiselect(**shown("keep", columns, is_several=True))
    return PlanState(folder, file, id_column, repeats, _suppression_files(folder.path)), keep


def ask(questions: list[Question], folder: Path) -> None:
    """An answer fills in the sidebar, where it can be taken back."""

    def take(answer: Answer) -> None:
        remember(key_of(answer.option, folder), answer.value)

    show_questions(questions, take)


def _usual(run: UpliftRun) -> str:
    """The sample's audience for the sample, and otherwise the file that the run learnt from."""
    experiment = run.record.experiment
    if experiment.sha256 in sample_fingerprints() and not run.record.is_adopted:
        return SAMPLE_AUDIENCE
    name = experiment.name.removesuffix(" (experiment rows)")
    is_held = name in files() and identity_of(files()[name]) == experiment.sha256
    # That file lacks a learner's scores.
    return name if is_held and not run.record.learner else OWN_PEOPLE


def _suppression_files(folder: Path) -> tuple[Stamped, ...]:
    option, key = _OPTIONS["suppress"], key_of("suppress", folder)
    paths = choose_files(option.label, key, workspace().files(), option.help)
    adding = st.expander("Upload a suppression file", key="adding", on_change="rerun")
    if adding.open:
        with adding:
            upload_file("Suppression file", key, lambda pin: [*recall(key, []), pin])
    return tuple(map(Stamped.of, paths))
