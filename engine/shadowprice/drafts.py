"""Unfinished files may hold customer rows. Each has a private folder, which outlives no writer.

The writer holds the folder's lock, and leaves a note of it among the temporary files. So the next
command can find what a killed one left, wherever that is.
"""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_DRAFTS = f".{'[0-9a-f]' * 32}.tmp"
_NOTE_PREFIX = ".shadowprice"
_LOCK, _STARTED = "lock", "started"
# A draft that never had a lock is left for this long.
_LIFE_SECONDS = 3_600


@contextmanager
def draft_folder(parent: Path | None = None) -> Iterator[Path]:
    """By default, among the temporary files."""
    scratch = Path(tempfile.gettempdir())
    folder = (parent or scratch).absolute() / f".{uuid.uuid4().hex}.tmp"
    note = scratch / f"{_NOTE_PREFIX}{folder.name}"
    try:
        folder.mkdir(mode=0o700)
        with FileLock(folder / _LOCK):
            (folder / _STARTED).touch()
            with suppress(OSError):
                note.write_bytes(os.fsencode(folder))
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            note.unlink()


def sweep(folder: Path) -> None:
    """Remove the drafts of dead writers from this folder."""
    for draft in folder.glob(_DRAFTS):
        _remove_if_abandoned(draft)


def sweep_everywhere() -> None:
    """The same for every draft that has a note."""
    with suppress(OSError):
        for note in Path(tempfile.gettempdir()).glob(_NOTE_PREFIX + _DRAFTS):
            with suppress(OSError, ValueError):  # It may be another user's.
                draft = Path(os.fsdecode(note.read_bytes()))
                if _NOTE_PREFIX + draft.name == note.name:
                    _remove_if_abandoned(draft)
                    if not draft.exists():
                        note.unlink()


def remove(path: Path) -> None:
    """Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _remove_if_abandoned(draft: Path) -> None:
    with suppress(OSError):  # A lock that is held raises one too.
        if (draft / _STARTED).exists():
            with FileLock(draft / _LOCK, timeout=0):
                pass
        elif time.time() - draft.stat().st_mtime < _LIFE_SECONDS:
            return
        remove(draft)
