"""A long fit's checkpoint waits beside the run's folder until the run is saved."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from shadowprice.data.io.files import replacing
from shadowprice.data.table import Table
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings


@dataclass(frozen=True)
class CheckpointFile:
    """`recipe` names all that the fit depends on. Another fit's checkpoint is not taken up."""

    run: Path
    recipe: str

    def read(self) -> bytes | None:
        """None unless there is one for this recipe, and whole."""
        content = self._path.read_bytes() if self._path.is_file() else b""
        seal, state = content[:32], content[32:]
        return state if seal == self._seal(state) else None

    def write(self, state: bytes) -> None:
        with replacing(self._path) as draft:
            draft.write_bytes(self._seal(state) + state)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    @property
    def _path(self) -> Path:
        run = self.run.resolve()
        return run.with_name(f".{run.name}.checkpoint")

    def _seal(self, state: bytes) -> bytes:
        return hashlib.sha256(self.recipe.encode() + state).digest()


def recipe_of(
    experiment: Table, log: Table | None, roles: ColumnRoles, settings: TrainingSettings
) -> str:
    """All that a fit depends on."""
    log_fingerprint = log.fingerprint if log else None
    data = version("shadowprice"), experiment.fingerprint, log_fingerprint, roles
    return repr((data, settings))
