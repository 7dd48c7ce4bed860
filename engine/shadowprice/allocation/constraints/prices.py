"""Planning at other prices than the experiment's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.dataset import Offer
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.planning import PlanTerms


@dataclass(frozen=True)
class Repricing:
    """Each offer now costs `factor` times what it did, and `added` for each person."""

    factor: Tensor
    added: Tensor

    @classmethod
    def of(cls, terms: PlanTerms, offers: tuple[Offer, ...]) -> "Repricing | None":
        """None if the terms change no price."""
        if not (terms.arm_cost or terms.cost_share or terms.extra_cost):
            return None
        factor = torch.ones(len(offers), dtype=torch.float64)
        added = torch.zeros_like(factor)
        for arm, price in _by_arm(terms.arm_cost, offers):
            if offers[arm].price is not None:
                factor[arm] = 0
                added[arm] = price
            elif old := offers[arm].price_if_redeemed:
                factor[arm] = price / old
            else:
                raise InputError(
                    f"'{offers[arm].label}' has no one price: its cost differs by person. "
                    "Change it with --extra-cost or --cost-share."
                )
        for arm, share in _by_arm(terms.cost_share, offers):
            factor[arm] *= share
            added[arm] *= share
        for arm, extra in _by_arm(terms.extra_cost, offers):
            added[arm] += extra
        return cls(factor, added)

    def predictions(self, old: Predictions) -> Predictions:
        return Predictions(old.revenue, old.cost * self.factor + self.added)

    def evidence(self, old: Evidence) -> Evidence:
        without_log = None if old.without_log is None else self.predictions(old.without_log)
        return replace(
            old,
            predictions=self.predictions(old.predictions),
            cost=old.cost * self.factor[old.arm] + self.added[old.arm],
            without_log=without_log,
        )


def _by_arm(amounts: Mapping[str, float], offers: tuple[Offer, ...]) -> list[tuple[int, float]]:
    arms = {label_key(offer.label): arm for arm, offer in enumerate(offers)}
    for label in amounts:
        if label_key(label) not in arms:
            raise InputError(
                f"There is no offer '{label}', and a new offer needs an experiment. The offers "
                f"are {quoted(offer.label for offer in offers)}."
            )
    return [(arms[label_key(label)], amount) for label, amount in amounts.items()]
