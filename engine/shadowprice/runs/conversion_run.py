"""A trained conversion model with its evidence."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.conversion.audit import Audit
from shadowprice.conversion.fitting import OWN
from shadowprice.conversion.network import ConversionNetwork
from shadowprice.conversion.settings import ConversionRoles, ConversionSettings
from shadowprice.data.encoding import Encoder
from shadowprice.runs import tables
from shadowprice.runs.records import BaseRecord, DataFile, read_part, read_weights, weights_file


class ConversionRecord(BaseRecord):
    kind: Literal["conversion"] = "conversion"
    settings: ConversionSettings
    roles: ConversionRoles
    file: DataFile
    encoder: Encoder
    training_seconds: float


@dataclass(frozen=True)
class ConversionRun:
    record: ConversionRecord
    model: ConversionNetwork
    evidence: pd.DataFrame

    @cached_property
    def uncalibrated(self) -> Audit:
        return Audit(self.evidence, self.evidence["factual"].to_numpy())

    @cached_property
    def served(self) -> Audit:
        is_calibrated = self.record.settings.calibrate
        return self.uncalibrated.calibrated() if is_calibrated else self.uncalibrated

    @cached_property
    def own(self) -> dict[str, Audit]:
        """The user's own predictions, by column."""
        names = [name for name in self.evidence if name.startswith(OWN)]
        return {
            x.removeprefix(OWN): Audit(self.evidence, self.evidence[x].to_numpy()) for x in names
        }

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = {"evidence.parquet": tables.frame_to_bytes(self.evidence)}
        self.record.write(path, files | weights_file(self.model), overwrite)

    @classmethod
    def load(cls, path: Path) -> "ConversionRun":
        record = ConversionRecord.read(path)
        model = read_weights(path, ConversionNetwork(record.encoder, record.settings))
        return cls(record, model, tables.frame_from_bytes(read_part(path, "evidence.parquet")))
