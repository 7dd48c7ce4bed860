"""A trained conversion model with its evidence."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.conversion.audit import Audit
from shadowprice.conversion.fitting import OWN
from shadowprice.conversion.network import ConversionNetwork
from shadowprice.data.encoding import Encoder
from shadowprice.options.conversion import ConversionRoles, ConversionSettings
from shadowprice.runs.records import BaseRecord, DataFile, Parts, frame_files, held, weights_file
from shadowprice.viewable import Viewable


class ConversionRecord(BaseRecord):
    kind: Literal["conversion"] = "conversion"
    settings: ConversionSettings
    roles: ConversionRoles
    file: DataFile
    encoder: Encoder
    training_seconds: float


@dataclass(frozen=True, repr=False)
class ConversionRun(Viewable):
    """A run that 0.2.0 saved has no `history`."""

    record: ConversionRecord
    model: ConversionNetwork
    held_evidence: pd.DataFrame | None
    history: pd.DataFrame | None

    @property
    def has_rows(self) -> bool:
        return self.held_evidence is not None

    @property
    def evidence(self) -> pd.DataFrame:
        return held(self.held_evidence)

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
        files = frame_files(evidence=self.held_evidence, history=self.history)
        self.record.write(path, files | weights_file(self.model), overwrite)

    @classmethod
    def load(cls, path: Path) -> "ConversionRun":
        record, parts = ConversionRecord.read(path), Parts(path)
        model = parts.weights(ConversionNetwork(record.encoder, record.settings))
        return cls(record, model, parts.frame_if_held("evidence"), parts.frame_if_held("history"))
