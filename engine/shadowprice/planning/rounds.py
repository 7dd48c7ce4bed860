"""A new round keeps all that the last one learnt from, and is compared with it."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.league import rank
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.dataset import Study
from shadowprice.data.io.sources import as_several
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.addresses import Address
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainOptions
from shadowprice.options.types import FilePath
from shadowprice.planning.results import Results
from shadowprice.planning.wording import Units
from shadowprice.runs.records import DataFile
from shadowprice.runs.rounds import RoundComparison
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun

# Roles that are stated together, or that exclude each other.
_TOGETHER = (
    {"cost", "arm_cost", "redeemed"},
    {"propensity", "arm_share"},
    {"lower_is_better", "higher_is_better"},
)


def continuing(previous: UpliftRecord, options: TrainOptions) -> TrainOptions:
    """What the options leave unsaid about the columns is as in the previous run."""
    if not previous.has_rounds:
        raise InputError(
            "--previous needs a run that was trained on an experiment. Train without it, and "
            "compare the two on a new experiment (evaluate --on)."
        )
    given = {x.name for x in ColumnRoles.among(options).chosen()}
    # Planned shares held for the earlier experiment alone.
    given = given.union({"arm_share"}, *(group for group in _TOGETHER if group & given))
    earlier = previous.roles.keywords(
        features=[feature.name for feature in previous.blueprint.encoder.features],
        cluster=previous.design.cluster or previous.roles.cluster,
    )
    changes = {name: value for name, value in earlier.items() if name not in given}
    for name in ("strata", "after"):
        changes[name] = [*dict.fromkeys([*earlier[name], *getattr(options, name)])]
    return options.replace(**changes)


def next_options(
    run: Path, found: Results, file: FilePath, find: Callable[[DataFile], FilePath]
) -> TrainOptions:
    """To train on the results in `file` and, if they add up, on all that the `run` did."""
    assert found.roles
    previous = UpliftRecord.read(run)
    log = previous.experiment if previous.is_provisional else _own_log(previous)
    return TrainOptions(
        rct=[*map(find, _experiments(previous)), file] if found.adds_up else [file],
        previous=run if found.adds_up else None,
        obs=find(log) if log else None,
        method=TrainOptions.declared()["method"].default
        if previous.is_adopted
        else previous.settings.method,
        seed=previous.settings.seed,
        **found.roles.keywords(),
    )


def with_sources(run: UpliftRun, options: TrainOptions, log_files: list[DataFile]) -> UpliftRun:
    """The run, with where its files were, so that the next round can name them."""
    basis = "log" if options.is_provisional else "experiment"
    record = run.record.model_copy(update={"log_files": log_files, "basis": basis})
    sources = as_several(options.main_sources)
    paths = {}
    pairs = [*zip(record.experiments, sources, strict=False), (_own_log(record), options.obs)]
    for file, source in pairs:
        if file and Address.of(source):
            paths[file.sha256] = str(source)
        elif file and isinstance(source, str | os.PathLike):
            with suppress(ValueError):  # On Windows, another drive has no relative path.
                paths[file.sha256] = os.path.relpath(Path(source).expanduser())
    return replace(run, record=record.model_copy(update={"paths": paths}))


def require_experiments(previous: UpliftRecord, experiment: Table) -> None:
    held = {x.sha256 for x in experiment.files}
    if missing := [x.name for x in _experiments(previous) if x.sha256 not in held]:
        raise InputError(
            f"The previous run learnt from {quoted(missing)}, and no --rct file has that content. "
            "Add each such file, unchanged, so that the rounds add up."
        )


@dataclass(frozen=True)
class PreviousRound:
    """The last run's `predictions` for these `rows` of the new study, none of which they saw.

    A row's `fold` is the one that it had in that run, or -1 if the row is new.
    """

    record: UpliftRecord
    predictions: Predictions
    rows: Tensor
    fold: Tensor
    notices: list[Notice]

    @classmethod
    def of(cls, run: UpliftRun, study: Study, experiment: Table, log: Table | None) -> Self:
        _require_comparable(run, study)
        sizes = {x.sha256: x.rows for x in experiment.files}
        source = np.repeat(np.arange(len(sizes)), [*sizes.values()])[study.rows]
        places = {sha256: place for place, sha256 in enumerate(sizes)}
        old = torch.tensor(
            np.concatenate(
                [np.flatnonzero(source == places[x.sha256]) for x in run.record.experiments]
            )
        )
        predictions = run.model.predict(run.encoder.encode(experiment)[0][study.rows])
        fold = torch.full((len(source),), -1)
        is_fair = torch.ones(len(source), dtype=torch.bool)
        if run.has_rows and run.evidence.arm.equal(torch.tensor(study.experiment.arm)[old]):
            stored = run.evidence.predictions
            predictions.revenue[old] = stored.revenue.to(predictions.revenue)
            predictions.cost[old] = stored.cost.to(predictions.cost)
            fold[old] = run.evidence.fold.long()
        else:
            is_fair[old] = False
        if not is_fair.any():
            raise InputError(
                "The previous run has no out-of-fold scores for these rows, and there are no new "
                "ones to compare on. Add the new round's file (--rct), or go without --previous."
            )
        for arm, offer in enumerate(study.offers):
            if offer.price is not None:
                predictions.cost[:, arm] = offer.price
        rows = is_fair.nonzero()[:, 0]
        return cls(run.record, predictions[rows], rows, fold[rows], _check_log(run.record, log))

    def compared_with(self, run: UpliftRun) -> UpliftRun:
        """The new run, with the verdict in its record."""
        new = _part(run.evidence, self.rows)
        n_folds = max(1, int(self.fold.max()) + 1)
        fold = torch.where(self.fold >= 0, self.fold, new.fold % n_folds)
        old = replace(new, predictions=self.predictions, fold=fold)
        standings = rank({"new": [new], "old": [old]}, "new").standings
        loss = next(x.gain_over_reference for x in standings if x.name == "old")
        assert loss.low is not None and loss.high is not None
        comparison = RoundComparison(
            previous=self.record.created,
            rows=len(new),
            gain=loss.times(-1),
            verdict="better" if loss.high < 0 else "worse" if loss.low > 0 else "no-evidence",
        )
        changes = {"comparison": comparison, "notices": [*run.record.notices, *self.notices]}
        return replace(run, record=run.record.model_copy(update=changes))


def comparison_sentence(record: UpliftRecord) -> str:
    found, outcome = record.comparison, record.outcome
    assert found and outcome
    units = Units(outcome.name, outcome.lower_is_better, record.roles.counts_people)
    leads = {
        "better": "This run is better than the previous one.",
        "no-evidence": "The experiments cannot tell this run from the previous one.",
        "worse": "This run is worse than the previous one.",
    }
    return (
        f"{leads[found.verdict]} At the same {units.spend}, it {units.moves(found.gain)} per "
        f"customer, on {found.rows:,} rows that were scored by models that never saw them."
    )


def _experiments(record: UpliftRecord) -> list[DataFile]:
    """Under the names of their files."""
    return [
        x.model_copy(update={"name": x.name.partition(" (experiment rows)")[0]})
        for x in record.experiments
    ]


def _own_log(record: UpliftRecord) -> DataFile | None:
    """The log that came in a file of its own, and not among an experiment's rows."""
    within = {x.sha256 for x in record.experiments}
    logs = record.log_files or filter(None, [record.log])
    return next((x for x in logs if x.sha256 not in within), None)


def _check_log(previous: UpliftRecord, log: Table | None) -> list[Notice]:
    held = {log.fingerprint, *(x.sha256 for x in log.files)} if log else set()
    if (earlier := _own_log(previous)) is None or earlier.sha256 in held:
        return []
    text = f"The previous run also learnt from {earlier.name}, and this one does not (--obs)."
    return [Notice("info", text)]


def _require_comparable(run: UpliftRun, study: Study) -> None:
    before = [*map(label_key, run.labels)], label_key(run.outcome.name), run.outcome.lower_is_better
    offers = [label_key(x.label) for x in study.offers]
    if before != (offers, label_key(study.outcome.name), study.outcome.lower_is_better):
        way = "lower" if run.outcome.lower_is_better else "raise"
        raise InputError(
            f"The previous run used the offers {quoted(run.labels)} to {way} "
            f"'{run.outcome.name}'. Keep those, or go without --previous."
        )


def _part(evidence: Evidence, rows: Tensor) -> Evidence:
    columns = {x.name: getattr(evidence, x.name) for x in fields(evidence)}
    part = replace(evidence, **{name: x[rows] for name, x in columns.items() if x is not None})
    return replace(part, person=part.person.unique(return_inverse=True)[1])
