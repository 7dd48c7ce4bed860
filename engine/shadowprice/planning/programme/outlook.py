"""What a programme is predicted to earn at other budgets, and without its caps or its teamwork."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.solver.workers import single_threaded
from shadowprice.planning.programme.plan import Programme

_POINTS = 12
_ENDLESS = 1e15


@dataclass(frozen=True)
class Alternatives:
    """Predicted earnings in money, on one sample of the people."""

    together: float
    in_turn: float
    without_caps: float

    @classmethod
    @single_threaded()
    def of(cls, programme: Programme, budget: float) -> "Alternatives":
        joint = programme.joint
        together = float(joint.predicted(budget)[1].sum())
        return cls(
            together, joint.worth_in_turn(budget), max(together, joint.worth_without_caps(budget))
        )


@dataclass(frozen=True)
class Outlook:
    """`curve` counts each campaign's spend, and its baseline is one campaign after another.

    `campaigns` has each one's earnings along it.
    """

    curve: Curve
    campaigns: pd.DataFrame

    @classmethod
    @single_threaded()
    def of(cls, programme: Programme) -> "Outlook":
        joint = programme.joint
        least = math.fsum(max(x.floor, x.cost_factor * x.knapsack.cheapest) for x in joint.entrants)
        most = max(least, float(joint.predicted(_ENDLESS)[0].sum()))
        # The curve bends most at its start.
        budgets = torch.tensor(least + (most - least) * np.linspace(0, 1, _POINTS) ** 2)
        spends, worths, prices = zip(*map(joint.predicted, budgets.tolist()), strict=True)
        spend, worth = torch.stack(spends), torch.stack(worths)
        curve = Curve(
            budget=budgets,
            shadow_price=torch.tensor([prices[1], *prices[1:]]),
            counts=spend,
            spend=Band(spend.sum(1), None),
            extra_revenue=Band(worth.sum(1), None),
            untargeted=torch.tensor([*map(joint.worth_in_turn, budgets.tolist())]),
            eom=None,
            untargeted_eom=None,
        )
        columns = {
            "campaign": programme.terms.names * _POINTS,
            "budget": budgets.repeat_interleave(len(joint.entrants)),
        }
        return cls(curve.interpolated(budgets), pd.DataFrame(columns).assign(worth=worth.flatten()))
