"""A trained uplift model with its evidence. It holds no pickle, so any run is safe to open."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pandas as pd
import safetensors.torch
from pydantic import BaseModel, ValidationError

from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Predictions
from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.data.roles import Roles
from shadowprice.data.table import Table
from shadowprice.runs import folders, tables
from shadowprice.uplift.fitting import Effort, Fit
from shadowprice.uplift.gates import GateRecord
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.registry import METHODS
from shadowprice.uplift.settings import Settings


class DataFile(BaseModel):
    name: str
    rows: int
    sha256: str

    @classmethod
    def of(cls, table: Table) -> "DataFile":
        return cls(name=table.name, rows=table.n_rows, sha256=table.fingerprint)


class Record(BaseModel):
    """What run.json says."""

    kind: Literal["uplift"] = "uplift"
    created: datetime
    versions: dict[str, str]
    settings: Settings
    roles: Roles
    experiment: DataFile
    log: DataFile | None
    effort: Effort
    notices: list[Notice]
    blueprint: Blueprint

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            return cls.model_validate(folders.read_manifest(path))
        except ValidationError as error:
            raise folders.damaged(path, folders.MANIFEST) from error

    @property
    def predicts_revenue(self) -> bool:
        return METHODS[self.settings.method].predicts_revenue

    @property
    def labels(self) -> list[str]:
        return [offer.label for offer in self.blueprint.offers]


@dataclass(frozen=True)
class Run:
    record: Record
    model: UpliftModel
    evidence: Evidence
    history: pd.DataFrame
    gates: GateRecord | None

    @classmethod
    def of(cls, fit: Fit, study: Study, experiment: Table, log: Table | None) -> "Run":
        record = Record(
            created=datetime.now(UTC),
            versions={name: version(name) for name in ("shadowprice", "torch")},
            settings=fit.settings,
            roles=study.roles,
            experiment=DataFile.of(experiment),
            log=DataFile.of(log) if log and fit.settings.learn_from != "experiment" else None,
            effort=fit.effort,
            notices=[*study.notices, *fit.notices],
            blueprint=fit.blueprint,
        )
        return cls(record, fit.model, fit.evidence, pd.DataFrame(fit.history), fit.gates)

    @cached_property
    def experiment_predictions(self) -> Predictions:
        """By the served model, which saw these rows: a yardstick for audiences, not evidence."""
        return self.model.predict(self.evidence.features.numpy())

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = {
            "weights.safetensors": safetensors.torch.save(self.model.state_dict()),
            "evidence.parquet": tables.evidence_to_bytes(self.evidence),
            "history.parquet": tables.frame_to_bytes(self.history),
        }
        if self.gates:
            tensors = {k: x.contiguous() for k, x in vars(self.gates).items() if k != "snapshots"}
            files["gates.safetensors"] = safetensors.torch.save(tensors)
            files["snapshots.json"] = json.dumps(self.gates.snapshots).encode()
        folders.write_folder(path, self.record.model_dump(mode="json"), files, overwrite)

    @classmethod
    def load(cls, path: Path) -> "Run":
        record, manifest = Record.read(path), folders.read_manifest(path)
        read = partial(folders.read_file, path, manifest)
        try:
            model = METHODS[record.settings.method].build(record.blueprint)
            model.load_state_dict(safetensors.torch.load(read("weights.safetensors")))
        except (KeyError, RuntimeError) as error:
            raise folders.damaged(path, folders.MANIFEST) from error
        gates = None
        if "gates.safetensors" in manifest["files"]:
            tensors = safetensors.torch.load(read("gates.safetensors"))
            gates = GateRecord(json.loads(read("snapshots.json")), **tensors)
        evidence = tables.evidence_from_bytes(read("evidence.parquet"))
        return cls(record, model, evidence, tables.frame_from_bytes(read("history.parquet")), gates)
