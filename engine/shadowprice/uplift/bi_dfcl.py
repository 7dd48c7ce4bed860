"""The default method: Bi-DFCL on sparse towers, calibrated by the experiment.

1. The Teacher learns from the experiment alone.
2. The Target warms up on the log.
3. The Target goes on, pulled toward the Teacher by gates that the decision loss trains.
4. The experiment decides how far to trust each of the two, and corrects what both got wrong.

With no log there is no Bridge, and steps 2 and 3 fall away.
"""

from dataclasses import replace

import torch
from torch import Tensor

from shadowprice.data.notices import Notice
from shadowprice.progress import Progress
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Task
from shadowprice.training.schedule import Schedule
from shadowprice.uplift.bilevel.stage import fit_bilevel, make_bridge
from shadowprice.uplift.bilevel.step import BiLevel
from shadowprice.uplift.calibration import Calibrator
from shadowprice.uplift.core.context import MAX_JUDGING_ROWS, FitContext, Source
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.losses import factual_loss, propensity_loss
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import Towers
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, N_MEMBERS, by_fold, held_out

_TEACHER_PENALTY = 0.03
_TARGET_PENALTY = 0.008
_PROPENSITY_WEIGHT = 0.3
_WARM_STEPS = 750
_FIRST_GATE = 0.25
_TEMPERATURE = 0.15
_BRIDGE_LEARNING_RATE = 0.015


class CalibratedTowers(UpliftModel):
    """The Target (if there was a log) and the Teacher, blended and corrected for each fold."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        encoder, n_arms = blueprint.encoder, len(blueprint.offers)
        self.teacher = Towers(encoder, n_arms, N_MEMBERS)
        self.target = None
        if blueprint.n_log_members:
            self.target = Towers(encoder, n_arms, blueprint.n_log_members)
            self.target.branch(N_MEMBERS)
        n_sources, n_inputs = len(self.sources), self.teacher.steps.width
        self.revenue = Calibrator(n_sources, n_arms, n_inputs)
        # Costs often follow purchases, so calibrated revenue is one more source for them.
        self.cost = Calibrator(n_sources + 1, n_arms, n_inputs)

    @property
    def sources(self) -> list[Towers]:
        return [self.teacher] if self.target is None else [self.target, self.teacher]

    def log_propensities(self, features: Tensor) -> Tensor | None:
        return self.target.chances(features) if self.target else None

    def forward(self, features: Tensor) -> Tensor:
        inputs = self.teacher.steps(features)
        scores = [by_fold(towers(features).scores) for towers in self.sources]
        revenue = self.revenue([source[:, 0] for source in scores], inputs)
        cost = self.cost([*(source[:, 1] for source in scores), revenue], inputs)
        return self.units.means(torch.stack([revenue, cost], 1))


def fit_bi_dfcl(context: FitContext) -> UpliftModel:
    study = context.study
    model = CalibratedTowers(context.blueprint).to(context.device)
    model.units = context.units(study.experiment)
    experiment = Rows.of(study.experiment, model.units, context.device)

    tamed = Source(experiment.tamed(), context.splits.experiment)
    schedule = context.schedule(tamed, 0.01, patience=3).lasting(
        300, len(experiment), least_epochs=4
    )
    if study.log is None:
        schedule = schedule.exactly(context.settings.epochs)
    _fit_towers(context, "Teacher", model.teacher, tamed, schedule, _TEACHER_PENALTY)
    if study.log is not None:
        model.target = _fit_target(context, model.teacher, experiment)
        alone = CalibratedTowers(replace(context.blueprint, n_log_members=0)).to(context.device)
        alone.teacher, alone.units = model.teacher, model.units
        context.without_log = _calibrate(context, alone, experiment)
    return _calibrate(context, model, experiment)


def _fit_towers(
    context: FitContext,
    stage: str,
    towers: Towers,
    source: Source,
    schedule: Schedule,
    penalty: float,
) -> None:
    towers.start_at(source.rows.average_scores())
    penalty_weight = penalty * source.penalty_weight

    def loss(rows: Tensor) -> Tensor:
        batch = source.rows.take(rows)
        output = towers(batch.features)
        errors = factual_loss(output.scores, batch)
        errors = errors + _PROPENSITY_WEIGHT * propensity_loss(output.log_propensity, batch)
        return (
            weighted_mean(errors, source.masks.train[:, rows]) + penalty_weight * towers.penalty()
        )

    context.fit(Task(stage, towers, loss, source.validator(), len(source.rows), schedule))


def _fit_target(context: FitContext, teacher: Towers, experiment: Rows) -> Towers:
    study, settings, splits = context.study, context.settings, context.splits
    # The log is scaled by its own outcomes, so its units do not matter.
    rows = Rows.of(context.log, context.units(context.log), context.device, is_large=True).tamed()
    target = Towers(study.encoder, len(study.offers), splits.n_log_members).to(context.device)
    warm = Source(rows, splits.log(splits.n_log_members))
    schedule = context.schedule(warm, 0.006, patience=3).lasting(_WARM_STEPS, len(rows), 2)
    _fit_towers(context, "Warm start", target, warm, schedule, _TARGET_PENALTY)
    context.notices += _check_overlap(target, rows)

    target.branch(N_MEMBERS)
    temperature, is_priced = settings.temperature or _TEMPERATURE, settings.reward == "priced"
    rule = DecisionSettings("ppl", settings.train_budget, temperature, is_priced, is_relative=True)
    every = len(experiment) // MAX_JUDGING_ROWS + 1
    judge, judged = (
        context.judge(experiment, target, rule, every),
        splits.experiment.validate[:, ::every],
    )
    bridge = make_bridge(context, N_MEMBERS, hidden=(8,), start=_FIRST_GATE)
    bilevel = BiLevel(target, teacher, bridge, judge, judged, settings, _BRIDGE_LEARNING_RATE)
    log = Source(rows, splits.log(N_MEMBERS))
    weight = _TARGET_PENALTY * log.penalty_weight
    schedule = context.schedule(log, 0.003, patience=1).lasting(150, len(rows))
    fit_bilevel(
        context, bilevel, log, schedule, lambda: weight * target.penalty(), sets_bias_aside=True
    )
    return target


def _check_overlap(target: Towers, log: Rows) -> list[Notice]:
    chances = target.chances(log.features[log.spread(10_000)])
    is_rare = chances < 0.15 * chances.mean(1, keepdim=True)
    if (share := float(is_rare.any(0).float().mean())) < 0.3:
        return []
    text = (
        f"The log has little overlap: {share:.0%} of its people had almost no chance of at least "
        "one offer. Only an experiment can tell what those offers do for such people."
    )
    return [Notice("warning", text)]


def _calibrate(context: FitContext, model: CalibratedTowers, experiment: Rows) -> CalibratedTowers:
    splits = context.splits
    scores = [
        held_out(towers.score(experiment.features), splits.experiment) for towers in model.sources
    ]
    inputs = model.teacher.steps(experiment.features)
    is_open = splits.fold != torch.arange(N_FOLDS, device=context.device)[:, None]

    def fit(outcome: int, sources: list[Tensor], prior_trust: list[float]) -> None:
        context.report(Progress("Calibration", outcome / 2))
        mask, link = is_open & (experiment.weight[outcome] > 0), model.units.links[outcome]
        calibration = (model.revenue, model.cost)[outcome]
        calibration.fit(
            sources, prior_trust, inputs, experiment.arm, experiment.outcome[outcome], mask, link
        )

    revenues, costs = ([source[:, outcome] for source in scores] for outcome in (0, 1))
    trust = [0.8, 0.2][: len(scores)]
    fit(0, revenues, trust)
    fit(1, [*costs, model.revenue(revenues, inputs)], [*(x / 2 for x in trust), 0.5])
    return model
