"""Choosing a run or a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st

from pages.state.default_run import default_run
from pages.state.store import Stamped, files, workspace
from pages.widgets.messages import plain, stopping_on_bad_input
from shadowprice.data.io.reading import TABLE_SUFFIXES


def choose(
    label: str, options: Sequence[str], default: str | None, key: str, help: str | None = None
) -> str | None:
    """A select box that keeps its value across pages, and that code can set through `key`."""
    if st.session_state.get(key) not in options:
        st.session_state[key] = default if default in options else None
    return st.selectbox(label, options, key=key, help=help, persist_state="session")


def choose_run(kind: str = "uplift", label: str = "Run") -> Stamped:
    runs = workspace().runs(kind)
    default = default_run(runs) if kind == "uplift" else next(iter(runs))
    with st.sidebar:
        name = choose(label, list(runs), default, f"{kind} run")
    return Stamped.of(runs[name or default])


def choose_file(label: str, key: str, default: str, nothing: str | None = None) -> Path | None:
    """Pick a file from the workspace, or upload one. `nothing` names the choice of no file."""
    known = files()
    name = choose(label, [*known, nothing] if nothing else list(known), default, key)
    upload_file(label, key, lambda name: name)
    return known.get(name or default)


def upload_file(label: str, key: str, choice_of: Callable[[str], object]) -> None:
    """The stored file's name makes the new choice of the input `key`."""

    def store() -> None:
        if upload := st.session_state[f"{key} upload"]:
            with stopping_on_bad_input():
                name = workspace().add_file(upload.name, upload.getvalue())
                st.session_state[key] = choice_of(name)

    st.file_uploader(
        plain(f"Upload: {label.lower()}"),
        type=TABLE_SUFFIXES,
        key=f"{key} upload",
        on_change=store,
        label_visibility="collapsed",
    )
