"""An offline evaluation: what was learnt about each request, from which any stakes are decided."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import safetensors.numpy

from shadowprice.offline_eval.routing import Decision, decide
from shadowprice.offline_eval.scores import Scores
from shadowprice.offline_eval.settings import RequestRoles, Stakes
from shadowprice.runs import tables
from shadowprice.runs.records import BaseRecord, DataFile, read_part


class EvaluationRecord(BaseRecord):
    """`doubted` are the places of the policies whose weights failed a check."""

    kind: Literal["evaluation"] = "evaluation"
    roles: RequestRoles
    file: DataFile
    seed: int
    clip: float
    stakes: Stakes
    policies: list[str]
    doubted: list[int]
    days: float | None


@dataclass(frozen=True)
class EvaluationRun:
    """`segments` has each policy's share of impressions, and its cold share, in every segment."""

    record: EvaluationRecord
    scores: Scores
    segments: pd.DataFrame

    def decide(self, stakes: Stakes | None = None) -> Decision:
        record = self.record
        return decide(
            self.scores, record.policies, record.doubted, record.days, stakes or record.stakes
        )

    def save(self, path: Path, overwrite: bool = False) -> None:
        arrays = {name: getattr(self.scores, name) for name in Scores.__dataclass_fields__}
        given = {name: np.ascontiguousarray(x) for name, x in arrays.items() if x is not None}
        files = {
            "scores.safetensors": safetensors.numpy.save(given),
            "segments.parquet": tables.frame_to_bytes(self.segments),
        }
        self.record.write(path, files, overwrite)

    @classmethod
    def load(cls, path: Path) -> "EvaluationRun":
        record = EvaluationRecord.read(path)
        scores = Scores(**safetensors.numpy.load(read_part(path, "scores.safetensors")))
        return cls(record, scores, tables.frame_from_bytes(read_part(path, "segments.parquet")))
