"""The default method: Bi-DFCL on sparse towers and splines, calibrated by the experiment.

1. The Teacher and its splines learn from the experiment alone.
2. The Target and its splines warm up on the log.
3. The experiment finds for whom the log misleads, and both learn again without those rows.
4. The Target goes on, with the Teacher's pseudo-labels, under gates that the decision loss trains.
5. The experiment decides how far to trust each source, and corrects what all got wrong.

With no log there is no Bridge, and steps 2 to 4 fall away.
"""

import copy
from dataclasses import replace

import torch
from torch import Tensor

from shadowprice.allocation.solver.workers import Workers
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.progress import Progress
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Task, Traces
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.bilevel.bridges import Bridge, trust_in
from shadowprice.uplift.bilevel.regions import Regions, confirmation
from shadowprice.uplift.bilevel.stage import fit_bilevel, make_bridge
from shadowprice.uplift.bilevel.step import BiLevel, BridgeSettings
from shadowprice.uplift.blend import Blend
from shadowprice.uplift.core.context import MAX_VALIDATION_ROWS, FitContext, MethodResult, Source
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.losses import factual_loss, propensity_loss
from shadowprice.uplift.core.networks import Towers, TowerShape
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, N_MEMBERS
from shadowprice.uplift.overlap import check_overlap
from shadowprice.uplift.splines.fitting import SplineFitter
from shadowprice.uplift.splines.search import Search
from shadowprice.uplift.weighing import Judge, clusters_of

_GATED_ROUNDS = 2


def fit_bi_dfcl(context: FitContext) -> MethodResult:
    study, constants = context.study, _constants(context)
    alone = Blend(replace(context.blueprint, n_log_members=0)).to(context.device)
    alone.units = context.units(study.experiment)
    experiment = Rows.of(study.experiment, alone.units, context.device)
    rows = experiment.with_compressed_tails(constants.tail_quantile).weighted(study.weight)
    traces = _fit_teacher(context, alone.teacher, rows)
    fitter = SplineFitter(study, context.blueprint, rows, clusters_of(context), constants)
    alone.shares = fitter.shares
    alone.splines, held = fitter.on_experiment(
        context.splits.fold, lambda share: context.report(Progress("Splines", share))
    )
    judge = Judge(context, constants, experiment, alone.teacher, held)
    judge.calibrate(alone)
    if study.log is None:
        return MethodResult(alone, traces)

    # The log is scaled by its own outcomes, so its units do not matter.
    log = Rows.of(context.log, context.units(context.log), context.device, is_large=True)
    log = log.with_compressed_tails(constants.tail_quantile)
    shut = Blend(context.blueprint).to(context.device)
    shut.units, shut.teacher = alone.units, alone.teacher
    shut.splines, shut.shares = alone.splines, alone.shares
    shut.target, traces = _warm_start(context, log, traces)
    notices = check_overlap(shut.target, log)
    searches = _log_splines(context, fitter, shut.target, log)
    shut.target.branch(N_MEMBERS)
    shut.log_splines = fitter.gathered(searches)

    model = copy.deepcopy(shut)
    assert model.target and model.bridge
    regions, disagreements = model.bridge.regions, judge.disagreements(shut)
    is_learnt = context.settings.gate is None and context.settings.bridge == "gates"
    if is_learnt:
        for fold, seen in enumerate(disagreements[:N_FOLDS]):
            regions.fit(fold, seen, study.encoder)
    if regions.is_uneven.any():
        model.log_splines = fitter.gathered(_gated_splines(searches, regions, constants))
        traces = _gated_start(context, model.target, regions, log, traces)
    del searches
    context.reseed(N_MEMBERS)
    model.bridge.worth = min(1, len(experiment) / len(log))
    bridge: Bridge = model.bridge
    if not is_learnt:
        bridge = make_bridge(context, N_MEMBERS, constants.bridge_widths)
    traces, gates = _fit_target(
        context, model.target, model.teacher, bridge, log, experiment, traces
    )
    del log  # Its memory is better spent on calibration.

    judge.calibrate(model)
    judge.calibrate(shut, costs=model.cost)
    if gates and is_learnt:
        own = judge.out_of_fold(score_rows(regions.opening, experiment.features))
        gates = replace(gates, confirmation=confirmation(disagreements[-1], own).cpu())
    return MethodResult(model, traces, notices, gates, alone, shut)


def _constants(context: FitContext) -> Hyperparameters:
    if context.settings.hyperparameters is None:
        raise ValueError("The settings were not resolved.")
    return context.settings.hyperparameters


def _new_towers(context: FitContext, n_members: int) -> Towers:
    study, shape = context.study, TowerShape.of(_constants(context))
    towers = Towers(study.encoder, len(study.offers), n_members, shape, context.blueprint.shapes)
    return towers.to(context.device)


def _fit_teacher(context: FitContext, teacher: Towers, rows: Rows) -> Traces:
    constants = _constants(context)
    source = Source(rows, context.splits.experiment)
    schedule = context.schedule(source, constants.teacher_learning_rate, constants.teacher_patience)
    schedule = schedule.lasting(constants.teacher_steps, len(rows), constants.teacher_least_epochs)
    if context.study.log is None:
        schedule = schedule.exactly(context.settings.epochs)
    task = _supervised("Teacher", teacher, source, schedule, constants.teacher_penalty, constants)
    return context.run_stage(task, {})


def _warm_start(context: FitContext, log: Rows, earlier: Traces) -> tuple[Towers, Traces]:
    constants = _constants(context)
    n_members = context.splits.n_log_members
    target = _new_towers(context, n_members)
    source = Source(log, context.splits.log(n_members))
    schedule = context.schedule(source, constants.warm_learning_rate, constants.warm_patience)
    schedule = schedule.lasting(constants.warm_steps, len(log), constants.warm_least_epochs)
    task = _supervised("Warm start", target, source, schedule, constants.target_penalty, constants)
    return target, context.run_stage(task, earlier)


def _supervised(
    stage: str,
    towers: Towers,
    source: Source,
    schedule: Schedule,
    penalty: float,
    constants: Hyperparameters,
) -> Task[Towers]:
    """Start the towers at the table's averages, and set them to learn its outcomes and offers."""
    towers.start_at(source.rows.average_scores())
    penalty_weight = penalty * source.penalty_weight

    def loss(rows: Tensor) -> LossTerms:
        batch, mask = source.rows.take(rows), source.masks.train[:, rows]
        output = towers(batch.features)
        prediction = factual_loss(output.scores, batch)
        propensity = constants.propensity_weight * propensity_loss(output.log_propensity, batch)
        return {
            "prediction": weighted_mean(prediction, mask),
            "propensity": weighted_mean(propensity, mask),
            "penalty": penalty_weight * towers.penalty(constants.l2_weight),
        }

    return Task(stage, towers, loss, source.validator(), len(source.rows), schedule)


def _log_splines(
    context: FitContext, fitter: SplineFitter, target: Towers, log: Rows
) -> list[Search]:
    """One search serves all folds, unless many of the experiment's people are in the log."""
    context.report(Progress("Splines of the log"))
    masks = context.splits.log(context.splits.n_log_members)

    def baseline(features: Tensor) -> tuple[Tensor, Tensor]:
        both = score_rows(lambda x: torch.cat(target.baseline_of(target.steps(x)), 1), features)
        return both[:, :1], both[:, 1:]

    return fitter.on_log(log, (masks.train | masks.validate)[::2], baseline)


def _gated_splines(
    searches: list[Search], regions: Regions, constants: Hyperparameters
) -> list[Search]:
    def gated(fold: int) -> Search:
        search = searches[fold % len(searches)]
        if not regions.is_uneven[fold]:
            return search
        search = search.reweighted(lambda features: trust_in(regions(features)[fold]))
        return search.grow(min(constants.spline_rounds, _GATED_ROUNDS))

    return [*Workers().map(gated, range(N_FOLDS))]


def _gated_start(
    context: FitContext, target: Towers, regions: Regions, log: Rows, earlier: Traces
) -> Traces:
    """A tower does not unlearn what misleading rows taught it, so its effects start afresh."""
    constants, warm = _constants(context), copy.deepcopy(target.effect)
    source = Source(log, context.splits.log(N_MEMBERS))
    context.reseed(N_FOLDS)
    target.effect = _new_towers(context, N_MEMBERS).effect
    held, is_held = source.held_out()

    def error(scores: Tensor, rows: Rows, mask: Tensor) -> Tensor:
        trust = trust_in(regions(rows.features)).repeat_interleave(2, 0)
        return weighted_mean(factual_loss(scores, rows), mask * trust)

    def loss(rows: Tensor) -> LossTerms:
        batch, size = log.take(rows), target.penalty(constants.l2_weight)
        return {
            "prediction": error(target(batch.features).scores, batch, source.masks.train[:, rows]),
            "penalty": constants.target_penalty * source.penalty_weight * size,
        }

    def validate(candidate: Towers) -> Tensor:
        return error(candidate.score(held.features), held, is_held)

    schedule = context.schedule(source, constants.gated_learning_rate, constants.warm_patience)
    schedule = schedule.lasting(constants.gated_steps, len(log))
    task = Task("Gated start", target, loss, validate, len(log), schedule)
    traces = context.run_stage(task, earlier)
    is_even = ~regions.is_uneven.repeat_interleave(2)
    with torch.no_grad():
        for new, old in zip(target.effect.parameters(), warm.parameters(), strict=True):
            new[is_even] = old[is_even]
    return traces


def _fit_target(
    context: FitContext,
    target: Towers,
    teacher: Towers,
    bridge: Bridge,
    log: Rows,
    experiment: Rows,
    earlier: Traces,
) -> tuple[Traces, GateRecord | None]:
    settings, constants = context.settings, _constants(context)
    decision_settings = DecisionSettings(
        "ppl",
        settings.train_budget,
        temperature=settings.temperature or constants.relative_temperature,
        is_priced=settings.reward == "priced",
        is_relative=True,
    )
    bridge_settings = BridgeSettings(
        learning_rate=constants.bridge_learning_rate,
        damping=constants.damping,
        most_damping=constants.most_damping,
        inner_learning_rate=constants.inner_learning_rate,
    )
    every = len(experiment) // MAX_VALIDATION_ROWS + 1
    decision = context.decision_loss(experiment, target, decision_settings, every)
    mask = context.splits.experiment.validate[:, ::every]
    bilevel = BiLevel(target, teacher, bridge, decision, mask, settings, bridge_settings)

    source = Source(log, context.splits.log(N_MEMBERS))
    schedule = context.schedule(source, constants.bilevel_learning_rate, constants.bilevel_patience)
    schedule = schedule.lasting(constants.bilevel_steps, len(log))
    penalty_weight = constants.target_penalty * source.penalty_weight

    def penalty() -> Tensor:
        return penalty_weight * target.penalty(constants.l2_weight)

    return fit_bilevel(context, bilevel, source, schedule, penalty, earlier, is_calibrated=True)
