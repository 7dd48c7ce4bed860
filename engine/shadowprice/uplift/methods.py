"""The methods by name, and the training that they all share."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from shadowprice.allocation.evidence import Evidence
from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.training.device import choose_device, describe
from shadowprice.training.progress import Reporter
from shadowprice.uplift.bi_dfcl import CalibratedTowers, fit_bi_dfcl
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.outcomes import choose_links
from shadowprice.uplift.settings import Settings, require_choice
from shadowprice.uplift.splits import Splits
from shadowprice.uplift.workbench import Workbench


@dataclass(frozen=True)
class Method:
    """`build` makes an empty model of the shape that `fit` returns."""

    fit: Callable[[Workbench], UpliftModel]
    build: Callable[[Blueprint], UpliftModel]


METHODS = {"bi-dfcl": Method(fit_bi_dfcl, CalibratedTowers)}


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


def check_settings(settings: Settings) -> None:
    """Refuse what cannot run here, before any work starts."""
    require_choice("method", settings.method, tuple(METHODS))
    choose_device(settings.device)


def fit_method(study: Study, settings: Settings, report: Reporter) -> Fit:
    check_settings(settings)
    started, device = time.perf_counter(), choose_device(settings.device)
    splits = Splits.deal(study, settings.seed, device)
    blueprint = Blueprint(study.encoder, study.offers, choose_links(study), splits.n_log_members)
    bench = Workbench(study, settings, blueprint, splits, device, report)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        model = METHODS[settings.method].fit(bench)
    evidence = _gather_evidence(bench, model)

    *_, proper = bench.traces.values()
    if settings.epochs:
        effort = Effort(describe(device), proper.seconds, proper.rows_seen)
    else:
        on_main_table = (t for t in bench.traces.values() if t.n_rows == proper.n_rows)
        rows_seen = sum(trace.rows_seen for trace in on_main_table)
        effort = Effort(describe(device), time.perf_counter() - started, rows_seen)
    history: list[dict[str, float | str]] = [
        {"stage": stage, **epoch} for stage, trace in bench.traces.items() for epoch in trace.epochs
    ]
    return Fit(blueprint, model.cpu(), evidence, effort, history, bench.notices)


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
    )
