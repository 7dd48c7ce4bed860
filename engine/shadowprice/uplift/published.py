"""Bi-DFCL as published: three copies of the paper's network, squared errors, no calibration."""

from dataclasses import replace
from typing import Literal

from shadowprice.uplift.bilevel import BiLevel
from shadowprice.uplift.bridging import fit_bilevel, make_bridge
from shadowprice.uplift.decision import Rule
from shadowprice.uplift.model import UpliftModel
from shadowprice.uplift.networks import PAPER_WIDTHS
from shadowprice.uplift.plain import Lab
from shadowprice.uplift.settings import Settings
from shadowprice.uplift.splits import N_FOLDS
from shadowprice.uplift.workbench import MAX_JUDGING_ROWS, Workbench

_STEPS, _BRIDGE_LEARNING_RATE = 120, 0.005


def paper_rule(loss: Literal["ppl", "pifd"], settings: Settings) -> Rule:
    return Rule(loss, settings.budgets, settings.temperature or 1, settings.reward == "priced")


def fit_published(loss: Literal["ppl", "pifd"], bench: Workbench) -> UpliftModel:
    lab = Lab(bench)
    experiment, log = lab.experiment, lab.table("log")
    teacher = lab.warm_up("Teacher", lab.new_network(), experiment)
    target = lab.warm_up("Warm start", lab.network, log)

    every = len(experiment.rows) // MAX_JUDGING_ROWS + 1
    judge = bench.judge(experiment.rows, target, paper_rule(loss, bench.settings), every)
    bridge = make_bridge(bench, N_FOLDS, PAPER_WIDTHS, start=0.5)
    is_open = (experiment.masks.train | experiment.masks.validate)[:, ::every]
    bilevel = BiLevel(
        target, teacher, bridge, judge, is_open, bench.settings, _BRIDGE_LEARNING_RATE
    )
    schedule = replace(lab.schedule(log), patience=1).lasting(_STEPS, len(log.rows))
    fit_bilevel(bench, bilevel, log, schedule, lambda: lab.penalty(log, target))
    return lab.finish()
