"""The stages in which the default method's towers learn."""

import copy

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import of_rows
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Task, Traces
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.uplift.bilevel.bridges import Bridge, trust_in
from shadowprice.uplift.bilevel.regions import Regions
from shadowprice.uplift.bilevel.stage import fit_bilevel
from shadowprice.uplift.bilevel.step import BiLevel, BridgeSettings
from shadowprice.uplift.core.context import MAX_VALIDATION_ROWS, FitContext, Source
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.losses import factual_loss, propensity_loss
from shadowprice.uplift.core.networks import Towers, TowerShape
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, N_MEMBERS


def _new_towers(context: FitContext, n_members: int) -> Towers:
    study, shape = context.study, TowerShape.of(context.constants)
    towers = Towers(study.encoder, len(study.offers), n_members, shape, context.blueprint.shapes)
    return towers.to(context.device)


def fit_teacher(context: FitContext, teacher: Towers, rows: Rows) -> Traces:
    constants = context.constants
    source = Source(rows, context.splits.experiment)
    schedule = context.schedule(source, constants.teacher_learning_rate, constants.teacher_patience)
    schedule = schedule.lasting(constants.teacher_steps, len(rows), constants.teacher_least_epochs)
    if context.study.log is None:
        schedule = schedule.exactly(context.settings.epochs)
    task = _supervised("Teacher", teacher, source, schedule, constants.teacher_penalty, constants)
    return context.run_stage(task, {})


def warm_start(context: FitContext, log: Rows, earlier: Traces) -> tuple[Towers, Traces]:
    constants = context.constants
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
        batch, mask = source.rows.take(rows), of_rows(source.masks.train, rows)
        output = towers(batch.features)
        prediction = factual_loss(output.scores, batch)
        propensity = constants.propensity_weight * propensity_loss(output.log_propensity, batch)
        return {
            "prediction": weighted_mean(prediction, mask),
            "propensity": weighted_mean(propensity, mask),
            "penalty": penalty_weight * towers.penalty(constants.l2_weight),
        }

    return Task(stage, towers, loss, source.validator(), len(source.rows), schedule)


def gated_start(
    context: FitContext, target: Towers, regions: Regions, log: Rows, earlier: Traces
) -> Traces:
    """A tower does not unlearn what misleading rows taught it, so its effects start afresh."""
    constants, warm = context.constants, copy.deepcopy(target.effect)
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
            "prediction": error(
                target(batch.features).scores, batch, of_rows(source.masks.train, rows)
            ),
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


def fit_target(
    context: FitContext,
    target: Towers,
    teacher: Towers,
    bridge: Bridge,
    log: Rows,
    experiment: Rows,
    earlier: Traces,
) -> tuple[Traces, GateRecord | None]:
    settings, constants = context.settings, context.constants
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
