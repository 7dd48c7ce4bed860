"""The Budget page's sidebar: who the audience's people are, and what their list carries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import Stamped, columns_of, workspace
from pages.widgets.design import show_questions
from pages.widgets.pickers import upload_file
from shadowprice.data.design import Answer, Question
from shadowprice.data.keys import ROW
from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions, WithKeep

_OPTIONS = AudienceOptions.declared() | WithKeep.declared()


def key_of(option: str, folder: Path, file: Path | None) -> str:
    """Suppression goes by run, so that it is never dropped unseen when the audience changes."""
    return f"{option} {folder if option == 'suppress' else file}"


def choose_people(folder: Stamped, path: Path | None) -> tuple[PlanState, Sequence[str]]:
    """The plan's people, and the columns to keep on its list."""
    suppress_key = key_of("suppress", folder.path, path)
    if path is None:
        return PlanState(folder, None, suppress=_suppression_files(suppress_key)), ()
    file = Stamped.of(path)
    columns = columns_of(file)

    def shown(option: str, choices: Sequence[str]) -> dict[str, Any]:
        declared = _OPTIONS[option]
        return {
            "label": declared.label,
            "options": choices,
            "help": declared.help,
            "placeholder": declared.hint.placeholder,
            "key": key_of(option, folder.path, path),
            "persist_state": "session",
        }

    id_column = st.selectbox(index=None, **shown("id", [*dict.fromkeys([*columns, ROW])]))
    repeats = None
    if st.session_state.get(key_of("repeats", folder.path, path)):
        repeats = st.selectbox(index=None, **shown("repeats", _OPTIONS["repeats"].choices))
    keep = st.multiselect(**shown("keep", columns))
    return PlanState(folder, file, id_column, repeats, _suppression_files(suppress_key)), keep


def _suppression_files(key: str) -> tuple[Stamped, ...]:
    known, before = workspace().files(), st.session_state.get(key, [])
    option = _OPTIONS["suppress"]
    names = st.multiselect(
        option.label,
        [*dict.fromkeys([*known, *before])],
        help=option.help,
        placeholder="None",
        key=key,
        persist_state="session",
    )
    adding = st.expander("Upload a suppression file", key="adding", on_change="rerun")
    if adding.open:
        with adding:
            upload_file("Suppression file", key, lambda name: [*dict.fromkeys([*before, name])])
    if lost := [name for name in names if name not in known]:
        raise InputError(
            f"The suppression file '{lost[0]}' is gone. Upload it again, or remove it."
        )
    return tuple(Stamped.of(known[name]) for name in names)


def ask(questions: list[Question], folder: Path, file: Path | None) -> None:
    """An answer fills in the sidebar, where it can be taken back."""

    def take(answer: Answer) -> None:
        st.session_state[key_of(answer.option, folder, file)] = answer.value

    show_questions(questions, take)
