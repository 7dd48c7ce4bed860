"""Bi-DFCL as published: three copies of the paper's network, squared errors, no calibration."""

from dataclasses import replace
from functools import partial
from typing import Literal

from torch import Tensor

from shadowprice.options.training import TrainingSettings
from shadowprice.uplift.bilevel.bridges import Bridge
from shadowprice.uplift.bilevel.stage import fit_bilevel, make_bridge
from shadowprice.uplift.bilevel.step import BiLevel, BridgeSettings
from shadowprice.uplift.core.context import MAX_VALIDATION_ROWS, FitContext, MethodResult
from shadowprice.uplift.core.decision import DecisionSettings
from shadowprice.uplift.core.model import Blueprint
from shadowprice.uplift.core.networks import PAPER_WIDTHS
from shadowprice.uplift.core.paper_trainer import NetworkModel, PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

_STEPS = 120
_BRIDGE = BridgeSettings(
    learning_rate=0.005, damping=0.01, most_damping=1, inner_learning_rate=0.05
)


class BridgedModel(NetworkModel):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        widths = (blueprint.encoder.width, *PAPER_WIDTHS)
        self.bridge = None
        if blueprint.layout > 1:
            self.bridge = Bridge(N_FOLDS, widths, len(blueprint.offers), start=0.5)

    def gates(self, features: Tensor) -> Tensor:
        assert self.bridge
        return self.bridge.gates(features)


def paper_decision_settings(
    loss: Literal["ppl", "pifd"], settings: TrainingSettings
) -> DecisionSettings:
    return DecisionSettings(
        loss, settings.train_budget, settings.temperature or 1, settings.reward == "priced"
    )


def fit_published(loss: Literal["ppl", "pifd"], context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context, BridgedModel)
    experiment, log = trainer.experiment, trainer.table("log")
    teacher = trainer.warm_up("Teacher", trainer.new_network(), experiment)
    target = trainer.warm_up("Warm start", trainer.network, log)

    every = len(experiment.rows) // MAX_VALIDATION_ROWS + 1
    settings = paper_decision_settings(loss, context.settings)
    decision = context.decision_loss(experiment.rows, target, settings, every)
    bridge = trainer.model.bridge = make_bridge(context, N_FOLDS, PAPER_WIDTHS)
    is_open = (experiment.masks.train | experiment.masks.validate)[:, ::every]
    bilevel = BiLevel(target, teacher, bridge, decision, is_open, context.settings, _BRIDGE)
    schedule = replace(trainer.schedule(log), patience=1).lasting(_STEPS, len(log.rows))
    penalty = partial(trainer.penalty, log, target)
    traces, gates = fit_bilevel(context, bilevel, log, schedule, penalty, trainer.traces)
    return replace(trainer.finish(), traces=traces, gates=gates)
