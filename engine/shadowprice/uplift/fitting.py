"""Train any method, and gather its evidence."""

import time
from dataclasses import dataclass, replace

import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import describe, seeded
from shadowprice.training.loop import diverged
from shadowprice.uplift.bilevel.gates import GateRecord
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.outcomes import Links, choose_links
from shadowprice.uplift.core.splits import Splits
from shadowprice.uplift.registry import METHODS, resolve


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
    settings: TrainingSettings
    gates: GateRecord | None


def fit_method(
    study: Study, settings: TrainingSettings, report: Reporter, checkpoint: Checkpoint | None = None
) -> Fit:
    checkpoint = checkpoint or Checkpoint()
    started = time.perf_counter() - checkpoint.seconds_before
    settings, notices = resolve(settings, study.log is not None)
    if checkpoint.is_resumed:
        notices.append(Notice("info", "Training went on from the checkpoint of an earlier try."))
    method, device = METHODS[settings.method], torch.device(settings.device)
    if settings.learn_from == "experiment":
        study = replace(study, log=None)
    splits = Splits.deal(study, settings.seed, device)
    links: Links = choose_links(study) if method.has_links else ("identity", "identity")
    blueprint = Blueprint(study.encoder, study.offers, links, splits.n_log_members)
    context = FitContext(
        study, settings, blueprint, splits, device, report, checkpoint, notices=notices
    )
    with seeded(settings.seed, device):
        model = method.fit(context)
    evidence = _gather_evidence(context, model)
    if not all(x.isfinite().all() for x in vars(evidence.predictions).values()):
        raise diverged(settings.method)

    *_, proper = context.traces.values()
    place = "CPU" if method.is_trees else describe(device)
    if settings.epochs:
        effort = Effort(place, proper.seconds, proper.rows_seen)
    else:
        on_main_table = (t for t in context.traces.values() if t.n_rows == proper.n_rows)
        rows_seen = sum(trace.rows_seen for trace in on_main_table)
        effort = Effort(place, time.perf_counter() - started, rows_seen)
    history: list[dict[str, float | str]] = [
        {"stage": stage, **epoch}
        for stage, trace in context.traces.items()
        for epoch in trace.epochs
    ]
    return Fit(
        blueprint, model.cpu(), evidence, effort, history, context.notices, settings, context.gates
    )


def _gather_evidence(context: FitContext, model: UpliftModel) -> Evidence:
    rows, fold, alone = context.study.experiment, context.splits.fold, context.without_log
    return Evidence(
        predictions=model.predict_out_of_fold(rows.features, fold),
        features=torch.tensor(rows.features),
        arm=torch.tensor(rows.arm),
        revenue=torch.tensor(rows.revenue),
        cost=torch.tensor(rows.cost),
        probability=torch.tensor(context.study.probability),
        person=torch.tensor(rows.person).unique(return_inverse=True)[1],
        fold=fold.cpu(),
        without_log=None if alone is None else alone.predict_out_of_fold(rows.features, fold),
        others=None if context.study.others is None else torch.tensor(context.study.others),
    )
