"""A job's files are known by their content, so it keeps them whatever happens to their names."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shadowprice.data.io.parts import split_part
from shadowprice.errors import InputError

# The options of any verb that name tables.
_TABLES = ("rct", "obs", "file", "items", "predictions")


def pinned(request: str) -> str:
    """The request, with the fingerprint of each of its files."""
    from shadowprice.data.io.reading import fingerprint_of  # A job that waits stays small.

    content = json.loads(request)
    paths = (x for name in _TABLES for x in _paths(content["arguments"].get(name)))
    held = {x: fingerprint_of(Path(x)) for x in paths if split_part(Path(x))[0].exists()}
    return json.dumps(content | {"files": held})


def found_again(arguments: dict[str, Any], request: str) -> dict[str, Any]:
    """An upload of the same name may have moved a file aside since."""
    files = json.loads(request).get("files", {})

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: moved(x) for name, x in value.items()}
        if isinstance(value, list):
            return [*map(moved, value)]
        return os.fspath(_find(Path(value), files[value])) if value in files else value

    return {name: moved(x) if name in _TABLES else x for name, x in arguments.items()}


def _paths(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif value:
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths(each)


def _find(path: Path, sha256: str) -> Path:
    from shadowprice.data.io.reading import fingerprint_of

    file, part = split_part(path)
    stem = file.name.partition(".")[0]
    aside = (x for x in file.parent.glob("*") if x.name.startswith(f"{stem} (earlier "))
    for candidate in filter(Path.exists, (file, *aside)):
        source = candidate.with_name(f"{candidate.name}:{part}") if part else candidate
        if fingerprint_of(source) == sha256:
            return source
    raise InputError(f"'{path.name}' was deleted or changed while the job waited. Upload it again.")
