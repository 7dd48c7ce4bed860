"""Planning at other prices than the experiment's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.data.dataset import Offer
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.planning import PlanTerms

T = TypeVar("T")


class PersonalPrices(NamedTuple):
    """Each is people × offers, and 0 for an offer that has no price column."""

    audience: Tensor
    experiment: Tensor


@dataclass(frozen=True)
class Repricing:
    """Each offer now costs `factor` times what it did, `added`, and any `personal` price."""

    factor: Tensor
    added: Tensor
    personal: PersonalPrices | None = None

    @classmethod
    def of(
        cls, terms: PlanTerms, offers: tuple[Offer, ...], personal: PersonalPrices | None = None
    ) -> "Repricing | None":
        """None if the terms change no price. `personal` holds their price columns."""
        if not (terms.arm_cost or terms.cost_column or terms.cost_share or terms.extra_cost):
            return None
        factor = torch.ones(len(offers), dtype=torch.float64)
        paid = torch.ones_like(factor)
        added = torch.zeros_like(factor)
        factor[[*by_arm(terms.cost_column, offers)]] = 0
        for arm, price in by_arm(terms.arm_cost, offers).items():
            if offers[arm].price is not None:
                factor[arm] = 0
                added[arm] = price
            elif old := offers[arm].price_if_redeemed:
                factor[arm] = price / old
            else:
                raise InputError(
                    f"'{offers[arm].label}' has no one price: its cost differs by person. "
                    "Change it with --cost-column, --extra-cost or --cost-share."
                )
        for arm, share in by_arm(terms.cost_share, offers).items():
            paid[arm] = share
        factor, added = factor * paid, added * paid
        for arm, extra in by_arm(terms.extra_cost, offers).items():
            added[arm] += extra
        if personal:
            personal = PersonalPrices(*(prices * paid for prices in personal))
        return cls(factor, added, personal)

    def predictions(self, old: Predictions, rows: Tensor) -> Predictions:
        """Of these rows of the audience."""
        return self._repriced(old, self.personal.audience[rows] if self.personal else 0)

    def knapsack(self, old: Knapsack) -> Knapsack:
        """The audience's, solved again."""
        common = replace(self, personal=None)  # A piece's task carries only its own prices.
        own: list[Tensor | float] = [0] * len(old.sizes)
        if self.personal:
            own = [prices.clone() for prices in self.personal.audience.split(old.sizes)]
        pieces, _ = old.workers.keep(
            lambda x, prices: (SolvedPiece(common._repriced(x.predictions, prices)), 0),
            old.pieces,
            own,
        )
        return Knapsack(pieces, old.workers)

    def on_experiment(self, old: Predictions) -> Predictions:
        return self._repriced(old, self.personal.experiment if self.personal else 0)

    def evidence(self, old: Evidence) -> Evidence:
        without_log = None if old.without_log is None else self.on_experiment(old.without_log)
        own = pick(self.personal.experiment, old.arm) if self.personal else 0
        return replace(
            old,
            predictions=self.on_experiment(old.predictions),
            cost=old.cost * self.factor[old.arm] + self.added[old.arm] + own,
            without_log=without_log,
        )

    def _repriced(self, old: Predictions, personal: Tensor | float) -> Predictions:
        return Predictions(old.revenue, old.cost * self.factor + self.added + personal)


def by_arm(by_label: Mapping[str, T], offers: tuple[Offer, ...]) -> dict[int, T]:
    arms = {label_key(offer.label): arm for arm, offer in enumerate(offers)}
    for label in by_label:
        if label_key(label) not in arms:
            raise InputError(
                f"There is no offer '{label}', and a new offer needs an experiment. The offers "
                f"are {quoted(offer.label for offer in offers)}."
            )
    return {arms[label_key(label)]: given for label, given in by_label.items()}
