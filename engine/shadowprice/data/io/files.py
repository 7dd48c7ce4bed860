"""The one writer: a command's files all appear, whole, or none does."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

from shadowprice.drafts import draft_folder, remove, sweep
from shadowprice.errors import InputError


class _Outputs(ExitStack):
    """`finished` has each path's draft. The drafts last until the stack is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.finished: dict[Path, Path] = {}

    def publish(self) -> None:
        """If one cannot take its place, the others are put back."""
        with ExitStack() as undo:
            for place, (path, draft) in enumerate(self.finished.items(), 1):
                with naming_faults(path):
                    if not path.exists():
                        undo.callback(path.unlink, missing_ok=True)
                    elif place < len(self.finished):
                        earlier = Path(shutil.copy2(path, draft.with_name("earlier")))
                        undo.callback(earlier.replace, path)
                    draft.replace(path)
            undo.pop_all()


_OUTPUTS: ContextVar[_Outputs | None] = ContextVar("outputs", default=None)


@contextmanager
def all_or_none() -> Iterator[_Outputs]:
    """What is written within appears at the end. The largest file had best come last."""
    if outer := _OUTPUTS.get():
        yield outer
        return
    with _Outputs() as outputs:
        outputs.callback(_OUTPUTS.reset, _OUTPUTS.set(outputs))
        yield outputs
        outputs.publish()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name, and rename it to `path` if all goes well."""
    with all_or_none() as outputs, naming_faults(path):
        target = Path(os.path.realpath(path.expanduser()))
        draft = outputs.enter_context(draft_beside(target))
        yield draft
        flush_to_disk(draft)
        keep_permissions(target, draft)
        outputs.finished[target] = draft


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A free name, from which a rename reaches `path`. No folder that it makes is left empty."""
    missing = [*takewhile(lambda folder: not folder.exists(), path.parents)]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        sweep(path.parent)
        with draft_folder(path.parent) as folder:
            yield folder / "draft"
    except BaseException:
        with suppress(OSError):
            for folder in missing:
                folder.rmdir()
        raise


def keep_permissions(earlier: Path, draft: Path) -> None:
    if not earlier.exists():
        return
    status = earlier.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        try:
            os.chown(draft, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # Another group must not gain what that one had.
        with suppress(OSError):
            os.chown(draft, status.st_uid, -1)
    with suppress(OSError):  # Some file systems have no permissions.
        draft.chmod(mode)


def delete(path: Path) -> None:
    """A file or a folder goes at once, never in part."""
    try:
        with draft_beside(path) as doomed:
            remove(path.rename(doomed))
    except OSError as error:
        raise InputError(f"'{path.name}' cannot be deleted: {error.strerror}.") from error


def flush_to_disk(path: Path) -> None:
    """Otherwise a power cut soon after a rename could leave an empty file under the real name."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).rpartition('": ')[2]
    if number := re.search(r"errno\W+(\d+)", str(error)):  # DuckDB may answer in JSON.
        cause = os.strerror(int(number[1]))
    return InputError(
        f"{path} cannot be written: {cause}. Free some space, or choose another place."
    )
