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

from shadowprice.data.dataset import Dataset
from shadowprice.data.notices import Notice
from shadowprice.training.loop import Schedule
from shadowprice.training.progress import Progress
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.bilevel import BiLevel
from shadowprice.uplift.calibration import Calibration
from shadowprice.uplift.decision import Judge
from shadowprice.uplift.losses import factual_loss, masked_mean, propensity_loss
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.networks import Bridge, Towers
from shadowprice.uplift.outcomes import Rows
from shadowprice.uplift.splits import N_FOLDS, N_MEMBERS, Masks, by_fold, held_out
from shadowprice.uplift.workbench import Workbench

# Penalties are divided by √rows, so that they keep out about the same share of pure noise.
_TEACHER_PENALTY = 0.03
_TARGET_PENALTY = 0.008
_PROPENSITY_WEIGHT = 0.3
_FIRST_GATE = 0.15
_MAX_JUDGING_ROWS = 60_000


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
        shape = len(self.sources), n_arms, self.teacher.steps.width
        self.revenue, self.cost = Calibration(*shape), Calibration(*shape)

    @property
    def sources(self) -> list[Towers]:
        return [self.teacher] if self.target is None else [self.target, self.teacher]

    def forward(self, features: Tensor) -> Tensor:
        inputs = self.teacher.steps(features)
        scores = [by_fold(towers(features).scores) for towers in self.sources]
        calibrated = [
            calibration([source[:, outcome] for source in scores], inputs)
            for outcome, calibration in enumerate((self.revenue, self.cost))
        ]
        return self.units.means(torch.stack(calibrated, 1))


def fit_bi_dfcl(bench: Workbench) -> UpliftModel:
    study = bench.study
    model = CalibratedTowers(bench.blueprint).to(bench.device)
    experiment = bench.rows(study.experiment)
    model.units = experiment.units

    schedule = Schedule.of_steps(len(experiment), 300, 0.01, patience=3, least_epochs=4)
    if study.log is None:
        schedule = schedule.exactly(bench.settings.epochs)
    tamed, masks = bench.rows(study.experiment, tame=True), bench.splits.experiment
    _fit_towers(bench, "Teacher", model.teacher, tamed, masks, schedule, _TEACHER_PENALTY)
    if study.log is not None:
        model.target = _fit_target(bench, model.teacher, experiment, study.log)
        alone = CalibratedTowers(replace(bench.blueprint, n_log_members=0)).to(bench.device)
        alone.teacher, alone.units = model.teacher, model.units
        _calibrate(bench, alone, experiment)
        bench.without_log = alone
    _calibrate(bench, model, experiment)
    return model


def _fit_towers(
    bench: Workbench,
    stage: str,
    towers: Towers,
    rows: Rows,
    masks: Masks,
    schedule: Schedule,
    penalty: float,
) -> None:
    towers.start_at(rows.average_scores())
    penalty_weight = penalty * masks.train.sum(1).clamp(min=1) ** -0.5
    held = masks.validate.any(0).nonzero()[:, 0]
    held = held[:: len(held) // _MAX_JUDGING_ROWS + 1]
    held_rows = rows.take(held)

    def loss(batch_rows: Tensor) -> Tensor:
        batch = rows.take(batch_rows)
        output = towers(batch.features)
        errors = factual_loss(output.scores, batch) + _PROPENSITY_WEIGHT * propensity_loss(
            output.log_propensity, batch
        )
        return masked_mean(errors, masks.train[:, batch_rows]) + penalty_weight * towers.penalty()

    def validate(candidate: Towers) -> Tensor:
        errors = factual_loss(candidate.score(held_rows.features), held_rows)
        return masked_mean(errors, masks.validate[:, held])

    bench.fit(stage, towers, loss, validate, len(rows), schedule)


def _fit_target(bench: Workbench, teacher: Towers, experiment: Rows, dataset: Dataset) -> Towers:
    splits, encoder, n_arms = bench.splits, bench.study.encoder, len(bench.study.offers)
    log = bench.rows(dataset, tame=True)
    n_warm = splits.n_log_members
    target = Towers(encoder, n_arms, n_warm).to(bench.device)
    schedule = Schedule.of_steps(len(log), 900, 0.006, patience=3, least_epochs=2)
    _fit_towers(bench, "Warm start", target, log, splits.log(n_warm), schedule, _TARGET_PENALTY)
    bench.notices += _check_overlap(target, log)

    target.branch(N_MEMBERS)
    every = len(experiment) // _MAX_JUDGING_ROWS + 1
    judged = experiment.take(torch.arange(0, len(experiment), every, device=bench.device))
    judge = Judge(
        judged,
        probability=torch.from_numpy(bench.study.probability[::every]).to(judged.outcome),
        guess=judged.units.means(target.score(judged.features)),
        mask=splits.experiment.validate[:, ::every],
        budgets=bench.settings.budgets,
    )
    bridge = Bridge(encoder.width, n_arms, N_MEMBERS, _FIRST_GATE).to(bench.device)
    mask = splits.log(N_MEMBERS).train
    bilevel = BiLevel(target, teacher, bridge, judge, log, mask)
    penalty_weight = _TARGET_PENALTY * mask.sum(1).clamp(min=1) ** -0.5

    def loss(rows: Tensor) -> Tensor:
        return bilevel.loss(rows) + penalty_weight * target.penalty()

    schedule = Schedule.of_steps(len(log), 150, 0.003, patience=1).exactly(bench.settings.epochs)
    bench.fit("Bi-level", target, loss, bilevel.validate, len(log), schedule)
    return target


def _check_overlap(target: Towers, log: Rows) -> list[Notice]:
    sample = log.features[:: len(log) // 10_000 + 1]
    chances = score_rows(lambda chunk: target(chunk).log_propensity.exp().mean(0), sample)
    if (share := float((chances.amin(0) < 0.02).float().mean())) < 0.3:
        return []
    text = (
        f"The log has little overlap: {share:.0%} of its people had almost no chance of at least "
        "one offer. Only an experiment can tell what those offers do for such people."
    )
    return [Notice("warning", text)]


def _calibrate(bench: Workbench, model: CalibratedTowers, experiment: Rows) -> None:
    splits = bench.splits
    scores = [
        held_out(towers.score(experiment.features), splits.experiment) for towers in model.sources
    ]
    inputs = model.teacher.steps(experiment.features)
    is_open = splits.fold != torch.arange(N_FOLDS, device=bench.device)[:, None]
    for outcome, calibration in enumerate((model.revenue, model.cost)):
        bench.report(Progress("Calibration", outcome / 2))
        calibration.fit(
            sources=[source[:, outcome] for source in scores],
            prior_trust=[0.8, 0.2][: len(scores)],
            inputs=inputs,
            arm=experiment.arm,
            outcome=experiment.outcome[outcome],
            mask=is_open & (experiment.weight[outcome] > 0),
            link=model.units.links[outcome],
        )
