"""A chosen file or run is known by what it is. Nothing else ever takes its place."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from pages.state.store import Stamped
from shadowprice.data.io.reading import fingerprint_of
from shadowprice.errors import InputError
from shadowprice.runs.folders import MANIFEST, read_manifest


class Missing(InputError):
    """What was chosen is gone."""


@dataclass(frozen=True)
class Pin:
    """`name` is the one that it was chosen by. With no `identity`, it is the choice of nothing."""

    name: str
    identity: str = ""

    @classmethod
    def of(cls, name: str, known: Mapping[str, Path]) -> "Pin":
        return cls(name, identity_of(known[name]) if name in known else "")

    def among(self, known: Mapping[str, Path]) -> str | None:
        """Its name now."""
        if not self.identity:
            return self.name
        likely = sorted(known, key=lambda x: (x != self.name, not x.startswith(self.name[:3])))
        return next((name for name in likely if identity_of(known[name]) == self.identity), None)

    def path(self, known: Mapping[str, Path]) -> Path | None:
        if (name := self.among(known)) is None:
            other = " The one that has its name now is not the same." * (self.name in known)
            raise Missing(f"'{self.name}' was deleted. Choose another.{other}")
        return known.get(name) if self.identity else None


def identity_of(path: Path) -> str:
    """A file's fingerprint, or the moment at which a run was made."""
    with suppress(InputError, OSError):
        return _identity(Stamped.of(path))
    return f"unreadable {path.name}"


@st.cache_data(max_entries=4_096, show_spinner=False)
def _identity(source: Stamped) -> str:
    if (source.path / MANIFEST).is_file():
        return str(read_manifest(source.path)["created"])
    return fingerprint_of(source.path)
