"""A run's folder: written whole or not at all, and checked when it is read."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from shadowprice.data.io.files import (
    delete,
    draft_beside,
    flush_to_disk,
    keep_permissions,
    unwritable,
)
from shadowprice.errors import InputError

FORMAT = 1
MANIFEST = "run.json"
# Every file that a run of any kind may hold. Nothing else is read, imported or deleted.
FILES = {
    MANIFEST,
    *(f"{x}.json" for x in ("snapshots", "decision")),
    *(f"{x}.safetensors" for x in ("weights", "gates", "scores")),
    *(f"{x}.parquet" for x in ("evidence", "history", "segments")),
    *(f"{x}.parquet" for x in ("bids", "budgets", "learning", "pacing")),
}


def check_destination(path: Path, overwrite: bool) -> None:
    """Only an earlier run is ever replaced, and only on request."""
    _recover(path)
    # One look at the folder, since another writer's run may arrive between two.
    held = {x.name for x in path.iterdir()} if path.is_dir() else set()
    if MANIFEST in held:
        if not overwrite:
            raise InputError(f"{path} already holds a run. Choose another name, or --overwrite it.")
        _refuse_other_files(path)
    elif held or path.is_file():
        raise InputError(f"{path} exists and is not a run. Choose a new or empty folder.")
    elif not next(parent for parent in path.resolve().parents if parent.exists()).is_dir():
        raise InputError(f"{path} cannot be made, because part of it is a file. Choose another.")


def write_folder(
    path: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes], overwrite: bool
) -> None:
    path = Path(path).expanduser().resolve()
    try:
        with draft_beside(path) as draft:
            draft.mkdir()
            for name, content in with_manifest(manifest, files).items():
                (draft / name).write_bytes(content)
                flush_to_disk(draft / name)
                keep_permissions(path / name, draft / name)
            keep_permissions(path, draft)
            check_destination(path, overwrite)
            if overwrite and path.exists():
                shutil.rmtree(_former(path), ignore_errors=True)
                path.rename(_former(path))
            with suppress(OSError):
                path.rmdir()
            draft.rename(path)  # This fails if another writer has got there meanwhile.
    except OSError as error:
        check_destination(path, overwrite)
        raise unwritable(path, error) from error
    finally:
        _recover(path)


def is_early(manifest: Mapping[str, Any]) -> bool:
    """Whether the run is from before 0.3, when it might lack a seal and kept exact knots."""
    return manifest["versions"]["shadowprice"].startswith(("0.1.", "0.2."))


def with_manifest(manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, and run.json with their digests and its own."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    whole = {"format": FORMAT, **manifest, "files": digests}
    return {**files, MANIFEST: json.dumps(whole | {"seal": _seal(whole)}, indent=1).encode()}


def delete_folder(path: Path) -> None:
    """A damaged run can be deleted too."""
    _require_run(path)
    _refuse_other_files(path)
    delete(path if path.is_symlink() else path.resolve())


def read_manifest(path: Path) -> dict[str, Any]:
    _require_run(path)
    try:
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path} was saved by a newer Shadowprice. Upgrade to open it.")
        is_sealed = (
            manifest["seal"] == _seal(manifest) if "seal" in manifest else is_early(manifest)
        )
        is_whole = is_sealed and manifest["files"].keys() <= FILES
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, MANIFEST) from error
    if not is_whole:
        raise damaged(path, MANIFEST)
    return manifest


def read_files(path: Path) -> dict[str, bytes]:
    """All but run.json."""
    files = {}
    for name, digest in read_manifest(path)["files"].items():
        try:
            files[name] = (path / name).read_bytes()
        except OSError as error:
            raise damaged(path, name) from error
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise damaged(path, name)
    return files


def damaged(path: Path, name: str) -> InputError:
    return InputError(
        f"The run {path} is damaged: {name} is missing, cut short or altered. "
        "Copy the run again, or train it again."
    )


def _seal(manifest: Mapping[str, Any]) -> str:
    sealed = {key: value for key, value in manifest.items() if key != "seal"}
    return hashlib.sha256(json.dumps(sealed, sort_keys=True).encode()).hexdigest()


def _require_run(path: Path) -> None:
    _recover(path)
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} is not a run: it has no {MANIFEST}. Give the folder from --out.")


def _refuse_other_files(path: Path) -> None:
    own = FILES
    with suppress(InputError):
        own = {MANIFEST, *read_manifest(path)["files"]}
    if others := {x.name for x in path.iterdir()} - own - {".DS_Store"}:
        raise InputError(f"{path} also holds '{min(others)}', which would be lost. Move it first.")


def _former(path: Path) -> Path:
    return path.parent / f".{path.name}.former"


def _recover(path: Path) -> None:
    """A run that a writer set aside goes back, unless the writer's own took its place."""
    with suppress(OSError):
        if (path / MANIFEST).is_file():
            shutil.rmtree(_former(path))
        elif not path.exists():
            _former(path).rename(path)
