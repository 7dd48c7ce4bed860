"""Bi-DFCL as published: three copies of the paper's network, squared errors, no calibration."""

from dataclasses import replace
from typing import Literal

from shadowprice.options.training import TrainingSettings
from shadowprice.uplift.bilevel.stage import fit_bilevel, make_bridge
from shadowprice.uplift.bilevel.step import BiLevel
from shadowprice.uplift.core.context import MAX_JUDGING_ROWS, FitContext
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.networks import PAPER_WIDTHS
from shadowprice.uplift.core.paper_trainer import PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

_STEPS, _BRIDGE_LEARNING_RATE = 120, 0.005


def paper_rule(loss: Literal["ppl", "pifd"], settings: TrainingSettings) -> DecisionSettings:
    return DecisionSettings(
        loss, settings.train_budget, settings.temperature or 1, settings.reward == "priced"
    )


def fit_published(loss: Literal["ppl", "pifd"], context: FitContext) -> UpliftModel:
    trainer = PaperTrainer(context)
    experiment, log = trainer.experiment, trainer.table("log")
    teacher = trainer.warm_up("Teacher", trainer.new_network(), experiment)
    target = trainer.warm_up("Warm start", trainer.network, log)

    every = len(experiment.rows) // MAX_JUDGING_ROWS + 1
    judge = context.judge(experiment.rows, target, paper_rule(loss, context.settings), every)
    bridge = make_bridge(context, N_FOLDS, PAPER_WIDTHS, start=0.5)
    is_open = (experiment.masks.train | experiment.masks.validate)[:, ::every]
    bilevel = BiLevel(
        target, teacher, bridge, judge, is_open, context.settings, _BRIDGE_LEARNING_RATE
    )
    schedule = replace(trainer.schedule(log), patience=1).lasting(_STEPS, len(log.rows))
    fit_bilevel(context, bilevel, log, schedule, lambda: trainer.penalty(log, target))
    return trainer.finish()
