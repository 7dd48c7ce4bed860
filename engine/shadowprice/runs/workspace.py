"""The folder where the dashboard keeps its files, runs and jobs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from shadowprice.data.reading import TABLE_SUFFIXES, parts_of
from shadowprice.data.writing import replacing
from shadowprice.errors import InputError
from shadowprice.runs.comparisons import RESULT
from shadowprice.runs.folders import MANIFEST
from shadowprice.runs.records import kind_of


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    def files(self) -> dict[str, Path]:
        """Tables by name, the newest first. Each of several sheets or tables has its own entry."""
        found = self.root.glob("files/*")
        paths = _newest_first(x for x in found if x.is_dir() or x.suffix.lower() in TABLE_SUFFIXES)
        tables = (x for path in paths.values() for x in _tables(path, path.stat().st_mtime_ns))
        return {table.name: table for table in tables}

    def scenarios(self) -> dict[str, Path]:
        return {x.stem: x for x in _newest_first(self.root.glob("scenarios/*.json")).values()}

    def scenario_path(self, name: str) -> Path:
        return self.root / "scenarios" / f"{_checked(name, 'scenario')}.json"

    def runs(self, kind: str | None = "uplift") -> dict[str, Path]:
        """Runs by name, the newest first: those in runs/, and any saved straight into the root."""
        manifests = [*self.root.glob(f"runs/*/{MANIFEST}"), *self.root.glob(f"*/{MANIFEST}")]
        return _newest_first(x.parent for x in manifests if kind in (None, _kind(x.parent)))

    def comparisons(self) -> dict[str, Path]:
        return _newest_first(result.parent for result in self.root.glob(f"comparisons/*/{RESULT}"))

    def run_path(self, name: str) -> Path:
        return self.root / "runs" / _checked(name, "run")

    def comparison_path(self, name: str) -> Path:
        return self.root / "comparisons" / _checked(name, "comparison")

    def add_file(self, name: str, content: bytes) -> str:
        """Store an upload, replacing one of the same name, and return the name that it got."""
        name = re.sub(r"[^\w .()+-]", "_", name).lstrip(". ")
        with replacing(self.root / "files" / name) as draft:
            draft.write_bytes(content)
        return next((x for x in self.files() if x.partition(":")[0] == name), name)


@lru_cache(maxsize=256)
def _tables(path: Path, modified: int) -> list[Path]:
    parts = [part for part in parts_of(path) if not re.search(r"[/\\]", part)]
    return [path.with_name(f"{path.name}:{part}") for part in parts] if len(parts) > 1 else [path]


def _kind(run: Path) -> str:
    """A run that cannot be read is listed with the uplift runs, whose pages say what is wrong."""
    try:
        return kind_of(run)
    except InputError:
        return "uplift"


def _checked(name: str, what: str) -> str:
    if not re.fullmatch(r"\w[\w .()+-]{0,119}", name) or name.endswith((".", " ")):
        raise InputError(f"'{name}' cannot name a {what}. Use letters, digits, spaces and dashes.")
    return name


def _newest_first(paths: Iterable[Path]) -> dict[str, Path]:
    visible = (path for path in paths if not path.name.startswith("."))
    return {path.name: path for path in sorted(visible, key=lambda path: -path.stat().st_mtime_ns)}
