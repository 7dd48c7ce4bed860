"""An offline evaluation: what was learnt about each request, from which any stakes are decided."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import safetensors.numpy
from pydantic import TypeAdapter

from shadowprice.offline_eval.decision import Decision, decide
from shadowprice.offline_eval.scores import Scores
from shadowprice.options.offline_eval import RequestRoles, Stakes
from shadowprice.runs.records import BaseRecord, DataFile, Parts, frame_files, held
from shadowprice.viewable import Viewable

# Where a field of `Scores` has another name in scores.safetensors.
_STORED_NAMES = {"logged_probability": "log_chance"}
_TENSOR_NAMES = {x.name: _STORED_NAMES.get(x.name, x.name) for x in fields(Scores)}


class EvaluationRecord(BaseRecord):
    """`doubted` are the places of the policies whose weights failed a check.

    A run from before 0.3 allowed for no `unseen_surprises`, and keeps its intervals.
    """

    kind: Literal["evaluation"] = "evaluation"
    roles: RequestRoles
    file: DataFile
    seed: int
    clip: float
    stakes: Stakes
    policies: list[str]
    doubted: list[int]
    days: float | None
    unseen_surprises: int = 0


@dataclass(frozen=True, repr=False)
class EvaluationRun(Viewable):
    """`segments` has each policy's share of impressions, and its cold share, in every segment.

    Exported without customer rows, it `holds` only the decision at the record's stakes.
    """

    record: EvaluationRecord
    holds: Scores | Decision
    segments: pd.DataFrame

    @property
    def has_rows(self) -> bool:
        return isinstance(self.holds, Scores)

    @property
    def scores(self) -> Scores:
        return held(self.holds if isinstance(self.holds, Scores) else None)

    def decide(self, stakes: Stakes | None = None) -> Decision:
        record = self.record
        if isinstance(self.holds, Decision) and stakes is None:
            return self.holds
        return decide(
            self.scores,
            record.policies,
            record.doubted,
            record.days,
            stakes or record.stakes,
            record.unseen_surprises,
        )

    def decision_file(self) -> dict[str, bytes]:
        return {"decision.json": TypeAdapter(Decision).dump_json(self.decide())}

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = self._scores_file() if self.has_rows else self.decision_file()
        self.record.write(path, files | frame_files(segments=self.segments), overwrite)

    @classmethod
    def load(cls, path: Path) -> "EvaluationRun":
        record, parts = EvaluationRecord.read(path), Parts(path)
        holds: Scores | Decision
        if "decision.json" in parts:
            holds = TypeAdapter(Decision).validate_json(parts["decision.json"])
        else:
            tensors = safetensors.numpy.load(parts["scores.safetensors"])
            holds = Scores(
                **{name: tensors[x] for name, x in _TENSOR_NAMES.items() if x in tensors}
            )
        return cls(record, holds, parts.frame("segments"))

    def _scores_file(self) -> dict[str, bytes]:
        arrays = {stored: getattr(self.scores, name) for name, stored in _TENSOR_NAMES.items()}
        given = {name: np.ascontiguousarray(x) for name, x in arrays.items() if x is not None}
        return {"scores.safetensors": safetensors.numpy.save(given)}
