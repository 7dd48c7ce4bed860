"""A trained uplift model with its evidence. It holds no pickle, so any run is safe to open."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import safetensors.torch
import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.checks.log import last_sent
from shadowprice.data.dataset import Offer, Study
from shadowprice.data.design import Design
from shadowprice.data.encoding import Encoder
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.reading import read_table
from shadowprice.data.keys import key_of
from shadowprice.data.notices import Notice
from shadowprice.data.outcome import PrimaryOutcome, kind_of
from shadowprice.data.people import People, own_cells
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.options.types import Source
from shadowprice.runs import folders, tables
from shadowprice.runs.records import BaseRecord, DataFile, Parts, frame_files, held, weights_file
from shadowprice.runs.rounds import RoundComparison
from shadowprice.training.device import placed
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.adopted.model import OWN_SCORES, ScoresModel
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.fitting import Effort, Fit
from shadowprice.uplift.registry import METHODS
from shadowprice.viewable import Viewable

Basis = Literal["experiment", "scores", "log"]


class UpliftRecord(BaseRecord):
    """`basis` says what the file `experiment` is. Only an experiment gives intervals."""

    kind: Literal["uplift"] = "uplift"
    settings: TrainingSettings
    roles: ColumnRoles
    experiment: DataFile
    log: DataFile | None
    effort: Effort
    blueprint: Blueprint
    last_sent: date | None = None
    design: Design = Design()
    outcome: PrimaryOutcome | None = None
    experiment_files: list[DataFile] = []  # noqa: RUF012
    log_files: list[DataFile] = []  # noqa: RUF012
    paths: dict[str, str] = {}  # noqa: RUF012
    comparison: RoundComparison | None = None
    basis: Basis = "experiment"
    learner: str | None = None

    @property
    def is_adopted(self) -> bool:
        return self.settings.method == OWN_SCORES

    @property
    def is_provisional(self) -> bool:
        return self.basis == "log"

    @property
    def sizes(self) -> str:
        """What it rests on, in words."""
        kind = {"experiment": "experiment", "scores": "scored", "log": "logged"}[self.basis]
        logged = f" and {self.log.rows:,} logged" if self.log else ""
        return f"{self.experiment.rows:,} {kind} rows{logged}"

    @property
    def has_rounds(self) -> bool:
        """Whether it was trained on experiments, which a next round can add to."""
        return not (self.is_adopted or self.is_provisional)

    @property
    def experiments(self) -> list[DataFile]:
        """Every file that it learnt from as an experiment; `experiment` is all of them as one."""
        return self.experiment_files or [self.experiment]

    @property
    def carried_notices(self) -> list[Notice]:
        """What goes with every plan, report and card that is made from the run."""
        doubts = [notice for notice in self.notices if notice.level != "info"]
        return list(dict.fromkeys([*doubts, *self.design.statements]))

    @property
    def predicts_revenue(self) -> bool:
        return self.is_adopted or METHODS[self.settings.method].predicts_revenue

    @property
    def labels(self) -> list[str]:
        return [offer.label for offer in self.blueprint.offers]


@dataclass(frozen=True, repr=False)
class UpliftRun(Viewable):
    """A run that was exported without customer rows holds no evidence, and no gates.

    `scorer` adds a learner's scores to a table. It is never saved.
    """

    record: UpliftRecord
    model: UpliftModel
    held_evidence: Evidence | None
    history: pd.DataFrame
    gates: GateRecord | None
    scorer: Callable[[Table], Table] | None = None

    @classmethod
    def of(cls, fit: Fit, study: Study, experiment: Table, log: DataFile | None) -> "UpliftRun":
        record = UpliftRecord(
            settings=fit.settings,
            roles=study.roles,
            experiment=DataFile.of(experiment),
            log=log if fit.settings.learn_from != "experiment" else None,
            effort=fit.effort,
            notices=[*study.notices, *fit.notices],
            blueprint=fit.blueprint,
            last_sent=last_sent(experiment, study.roles.send_date),
            design=study.design,
            outcome=study.outcome,
            experiment_files=[
                DataFile(name=x.name, rows=x.rows, sha256=x.sha256) for x in experiment.files
            ],
        )
        return cls(record, fit.model, fit.evidence, pd.DataFrame(fit.history), fit.gates)

    @property
    def has_rows(self) -> bool:
        return self.held_evidence is not None

    @property
    def knows_levels(self) -> bool:
        """Uplifts with no experiment say nothing of the outcome's level."""
        return self.record.basis != "scores" or bool(self.model.units.scale[0, 0])

    @property
    def is_measured(self) -> bool:
        """Whether it holds an experiment to measure its plans on."""
        return self.has_rows and not self.record.is_provisional

    @property
    def evidence(self) -> Evidence:
        if self.record.basis == "scores":
            raise InputError(
                "This needs an experiment, and the run's scores came with none. Adopt them again "
                "with an experiment that was scored out of fold, or evaluate the run on one."
            )
        return held(self.held_evidence)

    def scored(self, table: Table) -> Table:
        """The table, with the scores that an adopted run reads."""
        missing = [column for column in self.encoder.scores if not table.has(column)]
        if self.scorer and (missing or not self.encoder.absent_from(table)):
            return self.scorer(table)
        if missing:
            remedy = "Score these people with the same model."
            if self.record.learner:
                remedy = "Write them with shadowprice.predict, where its learner was fitted."
            table.refuse(f"it lacks the run's scores, {quoted(missing)}. {remedy}")
        return table

    @cached_property
    def outcome(self) -> PrimaryOutcome:
        """A run of 0.2.0 did not record it, and learnt the outcome as it stood."""
        if self.record.outcome:
            return self.record.outcome
        name = self.roles.revenue
        if self.has_rows:
            return PrimaryOutcome(name, kind_of(name, self.evidence.revenue.numpy()))
        return PrimaryOutcome(
            name, "yes-no" if self.record.blueprint.links[0] == "logit" else "amount"
        )

    def model_on(self, device: str) -> UpliftModel:
        is_on_cpu = self.record.is_adopted or METHODS[self.record.settings.method].is_trees
        return self.model if is_on_cpu else placed(self.model, device)

    @cached_property
    def experiment_predictions(self) -> Predictions:
        """By the served model, which saw these rows: to set beside audiences, not as evidence."""
        return self.model.predict(self.evidence.features.numpy())

    def gate_table(self, people: Source) -> pd.DataFrame:
        """Each person's id, and their mean revenue `gate`. Higher means less trust in the log."""
        if reason := self.why_no_bridge:
            raise InputError(reason)
        table, settings = with_index(read_table(people)), self.record.settings
        features = torch.from_numpy(self.encoder.encode(table)[0])
        if settings.gate is not None:
            gates = torch.full((len(features),), settings.gate)
        elif self.record.blueprint.layout > 1:
            gates = score_rows(lambda x: self.model.gates(x)[:, 0].mean((0, 1)), features)
        else:
            raise InputError("This run is from before runs kept their Bridge. Train it again.")
        known = People.by_row(table, key_of(table, None, self.roles, self.encoder))
        cells = own_cells(table, known.id_column, ()) | {"gate": gates.numpy()}
        return known.as_frame(pa.table(cells), ())

    @property
    def why_no_bridge(self) -> str | None:
        settings = self.record.settings
        if not self.record.has_rounds:
            return "This run has no Bridge, which is trained on a log beside an experiment."
        if self.record.log is None:
            return (
                "This run has no Bridge, because it learnt from the experiment alone, with no log."
            )
        if not METHODS[settings.method].heeds("gate"):
            return f"This run has no Bridge: the method '{settings.method}' does not use one."
        if settings.bridge == "reweighting":
            return "This run's Bridge weights the log's rows, so it has no gates."
        return None

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = weights_file(self.model) | frame_files(history=self.history)
        if self.has_rows:
            files["evidence.parquet"] = tables.evidence_to_bytes(self.evidence)
        if self.gates:
            tensors = {k: x.contiguous() for k, x in vars(self.gates).items() if torch.is_tensor(x)}
            files["gates.safetensors"] = safetensors.torch.save(tensors)
            files["snapshots.json"] = json.dumps(self.gates.snapshots).encode()
        self.record.write(path, files, overwrite)

    @classmethod
    def load(cls, path: Path) -> "UpliftRun":
        record = UpliftRecord.read(path)
        parts = Parts(path)
        if not (record.is_adopted or record.settings.method in METHODS):
            raise folders.damaged(path, folders.MANIFEST)
        build = ScoresModel if record.is_adopted else METHODS[record.settings.method].build
        model = parts.weights(build(record.blueprint))
        evidence = gates = None
        if "evidence.parquet" in parts:
            evidence = tables.evidence_from_bytes(parts["evidence.parquet"])
        if "gates.safetensors" in parts:
            tensors = safetensors.torch.load(parts["gates.safetensors"])
            gates = GateRecord(json.loads(parts["snapshots.json"]), **tensors)
        return cls(record, model, evidence, parts.frame("history"), gates)

    @property
    def roles(self) -> ColumnRoles:
        return self.record.roles

    @property
    def labels(self) -> list[str]:
        return self.record.labels

    @property
    def offers(self) -> tuple[Offer, ...]:
        return self.record.blueprint.offers

    @property
    def encoder(self) -> Encoder:
        return self.record.blueprint.encoder

    @property
    def predicts_revenue(self) -> bool:
        return self.record.predicts_revenue
