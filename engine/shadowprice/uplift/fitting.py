"""Train any method, and gather its evidence."""

import time
from dataclasses import dataclass, replace

import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.data.dataset import Study
from shadowprice.data.extremes import without_extremes
from shadowprice.data.notices import Notice
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import describe, seeded
from shadowprice.training.loop import diverged, history_of
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import TowerShape
from shadowprice.uplift.core.outcomes import (
    OutcomeScale,
    Rows,
    choose_links,
    is_often_nothing,
)
from shadowprice.uplift.core.splits import Splits
from shadowprice.uplift.evidence import gather_evidence
from shadowprice.uplift.registry import METHODS, resolve
from shadowprice.uplift.splines.fitting import SplineFitter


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
    method = METHODS[settings.method]
    device = torch.device(settings.device)
    if settings.learn_from == "experiment":
        study = replace(study, log=None)
    splits = Splits.deal(study, settings.seed, device)
    constants = settings.hyperparameters if method.heeds("hyperparameters") else None
    # The evidence keeps the extreme values, so that its intervals are honest.
    capped = without_extremes(study)
    blueprint = _blueprint(capped, splits, constants)
    context = FitContext(capped, settings, blueprint, splits, device, report, checkpoint)
    with seeded(settings.seed, device):
        result = method.fit(context)
    evidence = gather_evidence(study, splits.fold, result)
    predictions = evidence.predictions
    if not (predictions.revenue.isfinite().all() and predictions.cost.isfinite().all()):
        raise diverged(settings.method)

    *_, proper = result.traces.values()
    place = "CPU" if method.is_trees else describe(device)
    if settings.epochs:
        effort = Effort(place, proper.seconds, proper.rows_seen)
    else:
        on_main_table = (t for t in result.traces.values() if t.n_rows == proper.n_rows)
        rows_seen = sum(trace.rows_seen for trace in on_main_table)
        effort = Effort(place, time.perf_counter() - started, rows_seen)
    return Fit(
        blueprint=blueprint,
        model=result.model.cpu(),
        evidence=evidence,
        effort=effort,
        history=history_of(result.traces),
        notices=notices + result.notices,
        settings=settings,
        gates=result.gates,
    )


def _blueprint(study: Study, splits: Splits, constants: Hyperparameters | None) -> Blueprint:
    plain = Blueprint(
        encoder=study.encoder,
        offers=study.offers,
        links=("identity", "identity"),
        n_log_members=splits.n_log_members,
        towers=TowerShape.of(constants) if constants else None,
        layout=3,
        is_rising=study.roles.rising,
    )
    if not (constants and constants.links):
        return plain
    links = choose_links(study)
    if links[0] == "log" and not is_often_nothing(study):
        # An outcome may be skewed only because the features that it follows are.
        units = OutcomeScale(links, len(study.offers)).fit(study.experiment, study.offers)
        rows = Rows.of(study.experiment, units, torch.device("cpu"))
        if SplineFitter(study, plain, rows, None, constants).is_additive():
            links = "identity", links[1]
    return replace(plain, links=links)
