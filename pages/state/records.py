"""The workspace's records of who did what."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pages.server.visitors import email, visitor
from pages.state.store import workspace
from shadowprice.errors import InputError
from shadowprice.runs.activity import Download, Profile
from shadowprice.runs.documents import Document
from shadowprice.runs.scenarios import Scenario

DOWNLOADS, RESULTS, SIGN_OFFS = "downloads", "results", "sign-offs"
PROGRAMME_PLANS = "programme-plans"
STAKES, STARTS, _PEOPLE = "stakes", "starts", "people"

Record = TypeVar("Record", bound=Document)


def add(shelf: str, subject: str, record: Document) -> None:
    """Records are never replaced: the latest about a subject counts."""
    record.write_file(workspace().document(shelf, f"{subject}-{time.time_ns()}"))


def about(
    kind: type[Record], shelf: str, subject: str = "", most: int | None = None
) -> list[Record]:
    """The newest first. One that is damaged is passed over."""
    paths = sorted(workspace().documents(shelf, subject), key=_written, reverse=True)
    records = []
    for path in paths[:most]:
        with suppress(InputError):
            records.append(kind.read_file(path))
    return records


def latest(kind: type[Record], shelf: str, subject: str) -> Record | None:
    return next(iter(about(kind, shelf, subject, 1)), None)


def record_download(content: bytes, file: str, plan: Scenario, by: str) -> None:
    sha256 = hashlib.sha256(content).hexdigest()
    record = Download(by=by, file=file, sha256=sha256, plan=plan)
    add(DOWNLOADS, f"{plan.digest}-{sha256[:24]}", record)


def download_of(sha256: str) -> Download | None:
    return latest(Download, DOWNLOADS, f"*-{sha256[:24]}")


def subject_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def own_name() -> str:
    """The address that was signed in with, or else the name that this browser last typed."""
    profile = None if email() else latest(Profile, _PEOPLE, visitor())
    return email() or (profile.name if profile else "")


def known_as() -> str:
    return own_name() or f"browser {visitor()[:6]}"


def go_by(name: str) -> None:
    if name and not email() and name != own_name():
        add(_PEOPLE, visitor(), Profile(name=name))


def _written(path: Path) -> str:
    return path.stem.rpartition("-")[2]
