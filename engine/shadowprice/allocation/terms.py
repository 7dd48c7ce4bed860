"""All that shapes a plan beside its budget."""

import math
from dataclasses import dataclass

import torch

from shadowprice.allocation.money import Repricing
from shadowprice.allocation.rules import Rule
from shadowprice.data.dataset import Offer
from shadowprice.data.notices import quoted
from shadowprice.data.spelling import label_key
from shadowprice.errors import InputError

ByOffer = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Terms:
    """`explore` is the share of people who get an offer by lot.

    `arm_cost` replaces a known price, `cost_share` is the part of an offer's cost that we pay, and
    `extra_cost` is added for each person who gets it.
    """

    rules: tuple[Rule, ...] = ()
    arm_cost: ByOffer = ()
    cost_share: ByOffer = ()
    extra_cost: ByOffer = ()
    explore: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.explore <= 1:
            raise InputError(f"--explore is {self.explore:g}. Give a share from 0 to 1.")

    def repricing(self, offers: tuple[Offer, ...]) -> Repricing | None:
        if not (self.arm_cost or self.cost_share or self.extra_cost):
            return None
        factor, added = torch.ones(len(offers)).double(), torch.zeros(len(offers)).double()
        for arm, price in _by_arm(self.arm_cost, offers):
            if offers[arm].price is not None:
                factor[arm], added[arm] = 0, price
            elif old := offers[arm].price_if_redeemed:
                factor[arm] = price / old
            else:
                raise InputError(
                    f"'{offers[arm].label}' has no one price: its cost differs by person. "
                    "Change it with --extra-cost or --cost-share."
                )
        for arm, share in _by_arm(self.cost_share, offers):
            if share < 0:
                raise InputError(f"Our share of the cost is {share:g}. Give 0 or more.")
            factor[arm], added[arm] = factor[arm] * share, added[arm] * share
        for arm, extra in _by_arm(self.extra_cost, offers):
            added[arm] += extra
        return Repricing(factor, added)


def _by_arm(amounts: ByOffer, offers: tuple[Offer, ...]) -> list[tuple[int, float]]:
    arms = {label_key(offer.label): arm for arm, offer in enumerate(offers)}
    for label, amount in amounts:
        if label_key(label) not in arms:
            raise InputError(
                f"There is no offer '{label}', and a new offer needs an experiment. The offers "
                f"are {quoted(offer.label for offer in offers)}."
            )
        if not math.isfinite(amount):
            raise InputError(f"The amount for '{label}' is {amount}. Give a finite one.")
    return [(arms[label_key(label)], amount) for label, amount in amounts]
