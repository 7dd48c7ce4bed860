"""The run that pages open on: the newest, but a new round waits until someone adopts it."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import streamlit as st

from pages.server.visitors import require_writer
from pages.state.store import Stamped, workspace
from shadowprice.data.io.files import replacing
from shadowprice.errors import InputError
from shadowprice.runs.uplift_run import UpliftRecord


def default_run(runs: Mapping[str, Path]) -> str:
    return next((name for name, x in runs.items() if not is_waiting(x, runs)), next(iter(runs)))


def is_waiting(run: Path, runs: Mapping[str, Path]) -> bool:
    """Whether the run follows one of these, which nobody has chosen to replace with it."""
    created, previous = _dates(run)
    if not (created and previous) or _mark(created).exists():
        return False
    return any(_dates(other)[0] == previous for other in runs.values())


def adopt(record: UpliftRecord) -> None:
    require_writer()
    with replacing(_mark(record.created)) as draft:
        draft.touch()


def _mark(created: datetime) -> Path:
    return workspace().root / "adopted" / f"{created:%Y%m%dT%H%M%S%f}"


def _dates(run: Path) -> tuple[datetime | None, datetime | None]:
    """When the run was trained, and when the one before it was."""
    try:
        return _read_dates(Stamped.of(run))
    except InputError:
        return None, None


@st.cache_data(max_entries=1_024, show_spinner=False)
def _read_dates(run: Stamped) -> tuple[datetime, datetime | None]:
    record = UpliftRecord.read(run.path)
    return record.created, record.comparison.previous if record.comparison else None
