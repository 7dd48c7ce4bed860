"""The default method: Bi-DFCL on sparse towers, calibrated by the experiment.

1. The Teacher learns from the experiment alone.
2. The Target warms up on the log.
3. The Target goes on, with the Teacher's pseudo-labels, under gates that the decision loss trains.
4. The experiment decides how far to trust each of the two, and corrects what both got wrong.

With no log there is no Bridge, and steps 2 and 3 fall away.
"""

from dataclasses import replace

import torch
from torch import Tensor

from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.progress import Progress
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Task, Traces
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.uplift.bilevel.stage import fit_bilevel, make_bridge
from shadowprice.uplift.bilevel.step import BiLevel, BridgeSettings
from shadowprice.uplift.calibration import Calibrator
from shadowprice.uplift.core.context import MAX_VALIDATION_ROWS, FitContext, MethodResult, Source
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.losses import factual_loss, propensity_loss
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import Towers, TowerShape
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, N_MEMBERS, by_fold, held_out
from shadowprice.uplift.overlap import check_overlap

# Of the runs that were saved before blueprints recorded it. It must not follow the defaults.
_UNRECORDED_SHAPE = TowerShape((16, 16), (16, 8), soft_steps=5, centring=True)
_LARGE_CLUSTER = 5


class CalibratedTowers(UpliftModel):
    """The Target (if there was a log) and the Teacher, blended and corrected for each fold."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        encoder, n_arms = blueprint.encoder, len(blueprint.offers)
        shape = blueprint.towers or _UNRECORDED_SHAPE
        self.teacher = Towers(encoder, n_arms, N_MEMBERS, shape)
        self.target = None
        if blueprint.n_log_members:
            self.target = Towers(encoder, n_arms, blueprint.n_log_members, shape)
            self.target.branch(N_MEMBERS)
        n_sources, n_inputs = len(self.sources), self.teacher.steps.width
        self.revenue = Calibrator(n_sources, n_arms, n_inputs)
        # Costs often follow purchases, so calibrated revenue is one more source for them.
        self.cost = Calibrator(n_sources + 1, n_arms, n_inputs)

    @property
    def sources(self) -> list[Towers]:
        return [self.teacher] if self.target is None else [self.target, self.teacher]

    def log_propensities(self, features: Tensor) -> Tensor | None:
        return self.target.propensities(features) if self.target else None

    def forward(self, features: Tensor) -> Tensor:
        inputs = self.teacher.steps(features)
        scores = [by_fold(towers(features).scores) for towers in self.sources]
        revenue = self.revenue([source[:, 0] for source in scores], inputs)
        cost = self.cost([*(source[:, 1] for source in scores), revenue], inputs)
        return self.units.means(torch.stack([revenue, cost], 1))


def fit_bi_dfcl(context: FitContext) -> MethodResult:
    model = CalibratedTowers(context.blueprint).to(context.device)
    model.units = context.units(context.study.experiment)
    experiment = Rows.of(context.study.experiment, model.units, context.device)
    traces = _fit_teacher(context, model.teacher, experiment)
    if context.study.log is None:
        return MethodResult(_calibrate(context, model, experiment), traces)

    # The log is scaled by its own outcomes, so its units do not matter.
    log = Rows.of(context.log, context.units(context.log), context.device, is_large=True)
    log = log.with_compressed_tails(_constants(context).tail_quantile)
    target, traces = _warm_start(context, log, traces)
    notices = check_overlap(target, log)
    traces, gates = _fit_target(context, target, model.teacher, log, experiment, traces)
    model.target = target
    del log  # Its memory is better spent on calibration.

    alone = CalibratedTowers(replace(context.blueprint, n_log_members=0)).to(context.device)
    alone.teacher, alone.units = model.teacher, model.units
    without_log = _calibrate(context, alone, experiment)
    return MethodResult(_calibrate(context, model, experiment), traces, notices, gates, without_log)


def _constants(context: FitContext) -> Hyperparameters:
    if context.settings.hyperparameters is None:
        raise ValueError("The settings were not resolved.")
    return context.settings.hyperparameters


def _fit_teacher(context: FitContext, teacher: Towers, experiment: Rows) -> Traces:
    constants = _constants(context)
    rows = experiment.with_compressed_tails(constants.tail_quantile)
    source = Source(rows.weighted(context.study.weight), context.splits.experiment)
    schedule = context.schedule(source, constants.teacher_learning_rate, constants.teacher_patience)
    schedule = schedule.lasting(constants.teacher_steps, len(rows), constants.teacher_least_epochs)
    if context.study.log is None:
        schedule = schedule.exactly(context.settings.epochs)
    task = _supervised("Teacher", teacher, source, schedule, constants.teacher_penalty, constants)
    return context.run_stage(task, {})


def _warm_start(context: FitContext, log: Rows, earlier: Traces) -> tuple[Towers, Traces]:
    constants = _constants(context)
    study, n_members = context.study, context.splits.n_log_members
    shape = TowerShape.of(constants)
    target = Towers(study.encoder, len(study.offers), n_members, shape).to(context.device)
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


def _fit_target(
    context: FitContext,
    target: Towers,
    teacher: Towers,
    log: Rows,
    experiment: Rows,
    earlier: Traces,
) -> tuple[Traces, GateRecord | None]:
    settings, constants = context.settings, _constants(context)
    target.branch(N_MEMBERS)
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
    bridge = make_bridge(context, N_MEMBERS, constants.bridge_widths, constants.first_gate)
    bilevel = BiLevel(target, teacher, bridge, decision, mask, settings, bridge_settings)

    source = Source(log, context.splits.log(N_MEMBERS))
    schedule = context.schedule(source, constants.bilevel_learning_rate, constants.bilevel_patience)
    schedule = schedule.lasting(constants.bilevel_steps, len(log))
    penalty_weight = constants.target_penalty * source.penalty_weight

    def penalty() -> Tensor:
        return penalty_weight * target.penalty(constants.l2_weight)

    return fit_bilevel(context, bilevel, source, schedule, penalty, earlier, sets_bias_aside=True)


def _clusters(context: FitContext) -> Tensor | None:
    """None where the units are small enough for their rows to count as independent."""
    person = torch.from_numpy(context.study.experiment.person).to(context.device)
    return person if len(person) >= _LARGE_CLUSTER * len(person.unique()) else None


def _calibrate(context: FitContext, model: CalibratedTowers, experiment: Rows) -> CalibratedTowers:
    splits, constants = context.splits, _constants(context)
    scores = [
        held_out(towers.score(experiment.features), splits.experiment) for towers in model.sources
    ]
    inputs = model.teacher.steps(experiment.features)
    is_open = splits.fold != torch.arange(N_FOLDS, device=context.device)[:, None]
    arm, weight = experiment.arm, torch.ones_like(experiment.outcome[0])
    if (row_weight := context.study.weight) is not None:
        weight = torch.from_numpy(row_weight).to(weight)
    cluster = _clusters(context)

    def fit(calibrator: Calibrator, index: int, sources: list[Tensor], trust: list[float]) -> None:
        context.report(Progress("Calibration", index / 2))
        weights = weight * (is_open & (experiment.weight[index] > 0))
        outcome, link = experiment.outcome[index], model.units.links[index]
        calibrator.fit(sources, trust, inputs, arm, outcome, weights, cluster, link, constants)

    trust = [constants.main_trust]
    if model.target is not None:
        trust.append(constants.teacher_trust)
    revenues = [source[:, 0] for source in scores]
    fit(model.revenue, 0, revenues, trust)

    costs = [source[:, 1] for source in scores] + [model.revenue(revenues, inputs)]
    cost_trust = [x * (1 - constants.revenue_trust) for x in trust] + [constants.revenue_trust]
    fit(model.cost, 1, costs, cost_trust)
    return model
