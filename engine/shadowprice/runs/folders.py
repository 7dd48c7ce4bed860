"""A run's folder: written whole or not at all, and checked when it is read."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shadowprice.errors import InputError

FORMAT = 1
MANIFEST = "run.json"


def check_destination(path: Path, overwrite: bool) -> None:
    """Only an earlier run is ever replaced, and only on request."""
    if (path / MANIFEST).is_file():
        if not overwrite:
            raise InputError(f"{path} already holds a run. Choose another name, or --overwrite it.")
        if strangers := {x.name for x in path.iterdir()} - {
            MANIFEST,
            *read_manifest(path)["files"],
        }:
            raise InputError(
                f"{path} also holds '{min(strangers)}'. Move that, or choose a new name."
            )
    elif path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not a run. Choose a new or empty folder.")
    elif not next(parent for parent in path.resolve().parents if parent.exists()).is_dir():
        raise InputError(f"{path} cannot be made, because part of it is a file. Choose another.")


def write_folder(
    path: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes], overwrite: bool
) -> None:
    path = path.resolve()
    draft, former = (path.with_name(f".{uuid.uuid4().hex}.{end}") for end in ("tmp", "old"))
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    text = json.dumps({"format": FORMAT, **manifest, "files": digests}, indent=1)
    try:
        draft.mkdir(parents=True)
        for name, content in {**files, MANIFEST: text.encode()}.items():
            (draft / name).write_bytes(content)
        check_destination(path, overwrite)
        if path.exists():
            path.rename(former)
        draft.rename(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error}. Choose another place.") from error
    finally:
        if former.exists() and not path.exists():
            former.rename(path)
        for leftover in (draft, former):
            shutil.rmtree(leftover, ignore_errors=True)


def read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} is not a run: it has no {MANIFEST}. Give the folder from --out.")
    try:
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        is_newer, _ = manifest["format"] > FORMAT, manifest["files"].keys()
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, MANIFEST) from error
    if is_newer:
        raise InputError(f"{path} was saved by a newer Shadowprice. Upgrade to open it.")
    return manifest


def read_file(path: Path, manifest: Mapping[str, Any], name: str) -> bytes:
    try:
        content = (path / name).read_bytes()
    except OSError as error:
        raise damaged(path, name) from error
    if hashlib.sha256(content).hexdigest() != manifest["files"].get(name):
        raise damaged(path, name)
    return content


def damaged(path: Path, name: str) -> InputError:
    return InputError(
        f"The run {path} is damaged: {name} is missing, cut short or altered. "
        "Copy the run again, or train it again."
    )
