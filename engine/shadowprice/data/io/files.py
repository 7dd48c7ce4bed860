"""A file appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shadowprice.errors import InputError

DRAFTS = f".{'[0-9a-f]' * 32}.tmp"


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name, and rename it to `path` if all goes well."""
    draft = draft_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if draft.exists():
            draft.unlink()


def delete(path: Path) -> None:
    """A file or a folder goes at once, never in part. Of a link, only the link goes."""
    try:
        doomed = path.rename(draft_beside(path))
        if doomed.is_dir() and not doomed.is_symlink():
            shutil.rmtree(doomed)
        else:
            doomed.unlink()
    except OSError as error:
        raise InputError(f"'{path.name}' cannot be deleted: {error.strerror}.") from error


def flush_to_disk(path: Path) -> None:
    """Otherwise a power cut soon after a rename could leave an empty file under the real name."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def unwritable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).rpartition('": ')[2]
    return InputError(
        f"{path} cannot be written: {cause}. Free some space, or choose another place."
    )
