"""Train any method, and gather its evidence."""

import time
from dataclasses import dataclass, replace

import torch

from shadowprice.allocation.evidence import Evidence
from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import describe, seeded
from shadowprice.training.loop import diverged
from shadowprice.training.progress import Reporter
from shadowprice.uplift.gates import GateRecord
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.outcomes import Links, choose_links
from shadowprice.uplift.registry import METHODS, resolve
from shadowprice.uplift.settings import Settings
from shadowprice.uplift.splits import Splits
from shadowprice.uplift.workbench import Workbench


@dataclass(frozen=True)
class Effort:
    """`rows_seen` counts rows of the main training table, times epochs."""

    device: str
    training_seconds: float
    rows_seen: int


@dataclass(frozen=True)
class Fit:
    blueprint: Blueprint
    model: UpliftModel
    evidence: Evidence
    effort: Effort
    history: list[dict[str, float | str]]
    notices: list[Notice]
    settings: Settings
    gates: GateRecord | None


def fit_method(
    study: Study, settings: Settings, report: Reporter, checkpoint: Checkpoint | None = None
) -> Fit:
    checkpoint = checkpoint or Checkpoint()
    started = time.perf_counter() - checkpoint.seconds_before
    settings, notices = resolve(settings, study.log is not None)
    method, device = METHODS[settings.method], torch.device(settings.device)
    if settings.learn_from == "experiment":
        study = replace(study, log=None)
    splits = Splits.deal(study, settings.seed, device)
    links: Links = choose_links(study) if method.has_links else ("identity", "identity")
    blueprint = Blueprint(study.encoder, study.offers, links, splits.n_log_members)
    bench = Workbench(
        study, settings, blueprint, splits, device, report, checkpoint, notices=notices
    )
    with seeded(settings.seed, device):
        model = method.fit(bench)
    evidence = _gather_evidence(bench, model)
    if not all(x.isfinite().all() for x in vars(evidence.predictions).values()):
        raise diverged(settings.method)

    *_, proper = bench.traces.values()
    place = "CPU" if method.is_trees else describe(device)
    if settings.epochs:
        effort = Effort(place, proper.seconds, proper.rows_seen)
    else:
        on_main_table = (t for t in bench.traces.values() if t.n_rows == proper.n_rows)
        rows_seen = sum(trace.rows_seen for trace in on_main_table)
        effort = Effort(place, time.perf_counter() - started, rows_seen)
    history: list[dict[str, float | str]] = [
        {"stage": stage, **epoch} for stage, trace in bench.traces.items() for epoch in trace.epochs
    ]
    return Fit(
        blueprint, model.cpu(), evidence, effort, history, bench.notices, settings, bench.gates
    )


def _gather_evidence(bench: Workbench, model: UpliftModel) -> Evidence:
    rows, fold, alone = bench.study.experiment, bench.splits.fold, bench.without_log
    return Evidence(
        predictions=model.predict_out_of_fold(rows.features, fold),
        features=torch.tensor(rows.features),
        arm=torch.tensor(rows.arm),
        revenue=torch.tensor(rows.revenue),
        cost=torch.tensor(rows.cost),
        probability=torch.tensor(bench.study.probability),
        person=torch.tensor(rows.person).unique(return_inverse=True)[1],
        fold=fold.cpu(),
        without_log=None if alone is None else alone.predict_out_of_fold(rows.features, fold),
        others=None if bench.study.others is None else torch.tensor(bench.study.others),
    )
