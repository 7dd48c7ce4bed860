"""What the run.json of every kind of run says."""

import io
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Self, TypeVar

import pandas as pd
import safetensors.torch
from pydantic import BaseModel, Field, ValidationError
from torch import nn

from shadowprice.data.io.reading import fingerprint_of
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import InputError, withheld
from shadowprice.runs import folders
from shadowprice.runs.kinds import RUN_KINDS, kind_of

Model = TypeVar("Model", bound=nn.Module)
T = TypeVar("T")


class DataFile(BaseModel):
    name: str
    rows: int
    sha256: str

    @classmethod
    def of(cls, table: Table) -> "DataFile":
        return cls(name=table.name, rows=table.n_rows, sha256=table.fingerprint)

    def among(self, paths: Iterable[Path]) -> Path:
        """The file itself, found again by its content."""
        for path in sorted(paths, key=lambda path: path.name != self.name):
            if fingerprint_of(path) == self.sha256:
                return path
        raise InputError(
            f"{self.name} is not in the workspace, or has changed. Upload that file again."
        )


class BaseRecord(BaseModel):
    kind: str
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    versions: dict[str, str] = Field(
        default_factory=lambda: {name: version(name) for name in ("shadowprice", "torch")}
    )
    notices: list[Notice] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        kind, wanted = kind_of(path), RUN_KINDS[cls.model_fields["kind"].default]
        if kind != wanted:
            raise InputError(
                f"{path} is a run from `{kind.command}`, and this needs one from "
                f"`{wanted.command}`."
            )
        try:
            return cls.model_validate(folders.read_manifest(path))
        except ValidationError as error:
            raise folders.damaged(path, folders.MANIFEST) from error

    def write(self, path: Path, files: dict[str, bytes], overwrite: bool) -> None:
        folders.write_folder(path, self.model_dump(mode="json"), files, overwrite)


class Parts(dict[str, bytes]):
    """A run's files, checked against their digests."""

    def __init__(self, path: Path) -> None:
        super().__init__(folders.read_files(path))
        self._path = path

    def __missing__(self, name: str) -> bytes:
        raise folders.damaged(self._path, name)

    def frame(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self[f"{name}.parquet"]))

    def frame_if_held(self, name: str) -> pd.DataFrame | None:
        return self.frame(name) if f"{name}.parquet" in self else None

    def weights(self, model: Model) -> Model:
        try:
            model.load_state_dict(safetensors.torch.load(self["weights.safetensors"]))
        except RuntimeError as error:
            raise folders.damaged(self._path, folders.MANIFEST) from error
        return model


def frame_files(**frames: pd.DataFrame | None) -> dict[str, bytes]:
    return {
        f"{name}.parquet": x.to_parquet(index=False) for name, x in frames.items() if x is not None
    }


def held(rows: T | None) -> T:
    """What an export leaves out unless it is asked for customer rows."""
    if rows is None:
        raise withheld()
    return rows


def weights_file(model: nn.Module) -> dict[str, bytes]:
    return {"weights.safetensors": safetensors.torch.save(model.state_dict())}
