"""The folder where the dashboard keeps its files, runs and jobs."""

import filecmp
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from shadowprice.data.io.files import replacing
from shadowprice.data.io.reading import TABLE_SUFFIXES, parts_of
from shadowprice.drafts import sweep, sweep_everywhere
from shadowprice.errors import InputError
from shadowprice.runs.comparisons import RESULT
from shadowprice.runs.folders import MANIFEST
from shadowprice.runs.kinds import kind_of

_UPLOADING = threading.Lock()


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    def uploads(self) -> dict[str, Path]:
        found = self.root.glob("files/*")
        return _newest_first(x for x in found if x.is_dir() or x.suffix.lower() in TABLE_SUFFIXES)

    def files(self) -> dict[str, Path]:
        """Tables by name, the newest first. Each of several sheets or tables has its own entry."""
        paths = self.uploads().values()
        tables = (x for path in paths for x in _tables(path, _modified(path)))
        return {table.name: table for table in tables}

    def scenarios(self) -> dict[str, Path]:
        found = _newest_first(self.root.glob("scenarios/*.json")).values()
        return {unquote(path.stem): path for path in found}

    def programmes(self) -> dict[str, Path]:
        return {x.stem: x for x in _newest_first(self.root.glob("programmes/*.toml")).values()}

    def policies(self) -> dict[str, Path]:
        return {x.stem: x for x in _newest_first(self.root.glob("policies/*.policy")).values()}

    def policy_path(self, name: str) -> Path:
        return self.root / "policies" / f"{_checked(name, 'policy')}.policy"

    def programme_path(self, name: str) -> Path:
        return self.root / "programmes" / f"{_checked(name, 'programme')}.toml"

    def scenario_path(self, name: str) -> Path:
        """Any short text will do: what a file's name cannot hold is spelt as it is in a link."""
        stem = re.sub(
            r"[^\w ()+-]", lambda x: "".join(f"%{byte:02X}" for byte in x[0].encode()), name
        )
        if not name.isprintable() or not _is_name(stem.replace("%", "_")):
            raise InputError(f"'{name}' cannot name a scenario. Choose a short, plain name.")
        return self.root / "scenarios" / f"{stem}.json"

    def document(self, shelf: str, key: str) -> Path:
        """Where the pages keep a small record of their own."""
        return self.root / shelf / f"{_checked(key, 'record')}.json"

    def documents(self, shelf: str, prefix: str = "") -> list[Path]:
        """The newest first."""
        return [*_newest_first(self.root.glob(f"{shelf}/{prefix}*.json")).values()]

    def runs(self, kind: str | None = "uplift") -> dict[str, Path]:
        """Runs by name, the newest first: those in runs/, and any saved straight into the root."""
        manifests = [*self.root.glob(f"runs/*/{MANIFEST}"), *self.root.glob(f"*/{MANIFEST}")]
        return _newest_first(
            x.parent for x in manifests if kind in (None, kind_or_default(x.parent))
        )

    def comparisons(self) -> dict[str, Path]:
        return _newest_first(result.parent for result in self.root.glob(f"comparisons/*/{RESULT}"))

    def run_path(self, name: str) -> Path:
        return self.root / "runs" / _checked(name, "run")

    def comparison_path(self, name: str) -> Path:
        return self.root / "comparisons" / _checked(name, "comparison")

    def add_file(self, name: str, content: bytes) -> str:
        """Store an upload, and return the name that it got.

        Another file of that name may be a colleague's, so it is kept, as `name (earlier 1)`.
        """
        stem, dot, suffixes = name.lstrip(". ").partition(".")
        suffixes = re.sub(r"[^\w .()+-]", "_", dot + suffixes)[-60:].rstrip(". ")
        path = self.root / "files" / (as_name(stem) + suffixes)
        spare = (path.with_name(f"{as_name(stem)} (earlier {n}){suffixes}") for n in count(1))
        with _UPLOADING:
            if path.is_symlink():  # What it points to is not the workspace's to replace.
                path.rename(next(x for x in spare if not x.exists()))
            with replacing(path) as draft:
                draft.write_bytes(content)
                if path.is_file() and not filecmp.cmp(path, draft, shallow=False):
                    path.rename(next(x for x in spare if not x.exists()))
        return next((x for x in self.files() if x.partition(":")[0] == path.name), path.name)

    def sweep(self) -> None:
        """Remove the drafts of writers that were killed, which may hold customer rows."""
        sweep_everywhere()
        for folder in (self.root, *self.root.glob("*/"), *self.root.glob("*/*/")):
            sweep(folder)


def as_name(text: str) -> str:
    """The nearest text that can name a file on every system."""
    name = re.sub(r"[^\w .()+-]", "_", text).encode()[:120].decode(errors="ignore").strip(". ")
    return name if _is_name(name) else f"_{name}"


def first_free(stem: str, taken: Iterable[str], first: int = 1) -> str:
    """The stem with the first number that is not taken; from 0, the stem itself comes first."""
    folded = {name.casefold() for name in taken}
    names = (f"{stem} {n}" if n else stem for n in count(first))
    return next(name for name in names if name.casefold() not in folded)


def size_of(path: Path) -> int:
    with suppress(OSError):  # Someone else may be deleting it.
        return sum(x.stat().st_size for x in (path.rglob("*") if path.is_dir() else [path]))
    return 0


@lru_cache(maxsize=256)
def _tables(path: Path, modified: int) -> list[Path]:
    parts = [part for part in parts_of(path) if not re.search(r"[/\\]", part)]
    return [path.with_name(f"{path.name}:{part}") for part in parts] if len(parts) > 1 else [path]


def kind_or_default(run: Path) -> str:
    """A run that cannot be read is listed with the uplift runs, whose pages say what is wrong."""
    return _kind(run, _modified(run / MANIFEST))


@lru_cache(maxsize=1_024)
def _kind(run: Path, modified: int) -> str:
    try:
        return kind_of(run).name
    except InputError:
        return "uplift"


def _is_name(name: str) -> bool:
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    is_plain = re.fullmatch(r"\w[\w .()+-]{0,119}", name) and len(name.encode()) < 220
    return bool(is_plain) and not (is_device or name.endswith((".", " ")))


def _checked(name: str, what: str) -> str:
    if not _is_name(name):
        raise InputError(f"'{name}' cannot name a {what}. Use letters, digits, spaces and dashes.")
    return name


def _modified(path: Path) -> int:
    with suppress(OSError):  # Someone else may be deleting it.
        return path.stat().st_mtime_ns
    return 0


def _newest_first(paths: Iterable[Path]) -> dict[str, Path]:
    visible = (path for path in paths if not path.name.startswith("."))
    return {path.name: path for path in sorted(visible, key=_modified, reverse=True)}
