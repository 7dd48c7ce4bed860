"""Export, import and delete what the workspace holds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages.server.visitors import is_read_only, require_writer
from pages.state import records
from pages.state.dependents import dependents_of
from pages.state.store import Stamped, forget, workspace
from pages.widgets.messages import plain, showing_bad_input
from pages.widgets.text_table import text_table
from pages.widgets.warehouse import copy_form
from shadowprice.api.delete_run import delete_run
from shadowprice.api.load import load
from shadowprice.data.io.files import delete
from shadowprice.jobs.queue import free_name
from shadowprice.options.sharing import ExportOptions
from shadowprice.planning.wording import amount
from shadowprice.runs.activity import Download
from shadowprice.runs.archives import without_rows
from shadowprice.runs.kinds import RUN_KINDS
from shadowprice.runs.sharing import exported, import_bytes
from shadowprice.runs.workspace import as_name, kind_or_default, size_of


def workspace_page() -> None:
    st.title("Workspace")
    space = workspace()
    runs = space.runs(None)
    others = {
        "Files": space.uploads(),
        "Scenarios": space.scenarios(),
        "Comparisons": space.comparisons(),
    }
    counts = {"run": len(runs), **{name[:-1].lower(): len(x) for name, x in others.items()}}
    others["Policies"] = space.policies()
    others["Programmes"] = space.programmes()
    others["Programmes' plans"] = {x.stem: x for x in space.documents(records.PROGRAMME_PLANS)}
    held = ", ".join(f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items())
    st.write(f"Everyone who uses this dashboard shares these: {held}.")

    st.header("Runs")
    for name, path in runs.items():
        kind = RUN_KINDS[kind_or_default(path)]
        with _row(name, f"{kind.title} · {_size(path)}"):
            _export(name, path)
            _delete(f"run {name}", name, path, delete_run)
    _import()
    with st.container(), showing_bad_input():
        copy_form()
    for title, entries in others.items():
        if entries:
            st.header(title)
        for name, path in entries.items():
            with _row(name, _size(path)):
                _delete(f"{title} {name}", name, path, delete)
    _downloads()


def _row(name: str, facts: str) -> st.delta_generator.DeltaGenerator:
    row = st.container(border=True, horizontal=True, vertical_alignment="center")
    row.markdown(f"**{plain(name)}** &ensp; :gray[{plain(facts)}]", width="stretch")
    return row


def _size(path: Path) -> str:
    return f"{max(size_of(path) / 1e6, 0.1):,.1f} MB"


def _export(name: str, path: Path) -> None:
    popover = st.popover(
        "Export", icon=":material/download:", key=f"ask export {name}", on_change="rerun"
    )
    if not popover.open:
        return
    with popover, showing_bad_input():
        run = load(path)  # A download that fails could not say why.
        with_rows = False
        if lost := without_rows(path):
            label = ExportOptions.declared()["with_rows"].label
            with_rows = getattr(run, "has_rows", False) and st.checkbox(label, key=f"rows {name}")
            st.caption(
                "It holds customers' features and outcomes. Share it as you would their data."
                if with_rows
                else f"It holds no customer rows. {lost}"
            )
        st.download_button(
            "Download the run",
            partial(exported, path, with_rows),
            f"{name}.zip",
            key=f"export {name}",
            on_click="ignore",
        )


def _delete(key: str, name: str, path: Path, act: Callable[[Path], None]) -> None:
    popover = st.popover(
        "Delete",
        icon=":material/delete:",
        key=f"ask {key}",
        on_change="rerun",
        disabled=is_read_only(),
    )
    if not popover.open:
        return
    with popover, showing_bad_input():
        st.write(plain(f"'{name}' will be gone for everyone, for good."))
        if key.startswith(("run", "Files")) and (dependents := dependents_of(path)):
            st.warning(plain(f"These depend on it: {'; '.join(dependents)}."))
        # The key names this very file, and not one that has taken its name since.
        if st.button("Delete it", key=f"delete {key} {Stamped.of(path).stamp}", type="primary"):
            require_writer()
            act(path)
            forget()
            st.rerun()


def _import() -> None:
    def store() -> None:
        if isinstance(upload := st.session_state["run upload"], UploadedFile):
            with showing_bad_input():
                require_writer()
                name = free_name(workspace(), "training", as_name(Path(upload.name).stem), first=0)
                import_bytes(upload.getvalue(), upload.name, workspace().run_path(name))
                st.success(plain(f"'{upload.name}' is imported, as the run '{name}'."))

    if not is_read_only():
        st.file_uploader("Import a run", type="zip", key="run upload", on_change=store)


def _downloads() -> None:
    rows = [
        {
            "When (UTC)": f"{x.at:%Y-%m-%d %H:%M}",
            "Who": x.by,
            "List": x.file,
            "Audience": x.plan.audience.name if x.plan.audience else "The experiment's people",
            "Budget": amount(x.plan.budget),
            "Rules": "; ".join(map(str, x.plan.terms.rules)) or "None",
        }
        for x in records.about(Download, records.DOWNLOADS, most=20)
    ]
    if rows:
        st.header("The latest downloads")
        text_table(pd.DataFrame(rows))


if __name__ == "__main__":
    workspace_page()
