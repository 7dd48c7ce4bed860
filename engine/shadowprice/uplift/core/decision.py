"""The upper level: what the decisions that some scores lead to earn in the experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import doubly_robust
from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.training.folds import weighted_mean
from shadowprice.uplift.core.losses import pifd_loss, ppl_loss, priced
from shadowprice.uplift.core.outcomes import Rows

_PRICING_ROWS = 4_096


@dataclass(frozen=True)
class DecisionSettings:
    """Which decision loss, and where.

    λ* is solved at `budgets`, shares of each member's own frontier, unless `fixed_prices` gives λ
    in units of the outcomes' standard deviations. A relative temperature follows the scores'
    spread, so that merely bolder scores do not look better.

    With λ* held fixed, the published reward of revenue alone counts extra spend as free, although
    the solver would raise λ* and take it back. The priced reward is revenue − λ* × cost.
    `is_centred` takes PIFD's priced reward less the person's predicted average.
    """

    loss: Literal["ppl", "pifd"]
    budgets: Sequence[float]
    temperature: float
    is_priced: bool = True
    is_relative: bool = False
    fixed_prices: tuple[float, ...] = ()
    is_centred: bool = True


class DecisionLoss:
    """`guess` holds scaled means. They make the priced reward doubly robust, which cuts noise."""

    def __init__(
        self, rows: Rows, probability: Tensor, guess: Tensor, settings: DecisionSettings
    ) -> None:
        self.rows, self._probability, self._settings = rows, probability, settings
        self.pricing_rows = rows.spread(_PRICING_ROWS)
        self.shadow_prices = guess.new_zeros(
            len(guess), len(settings.fixed_prices or settings.budgets)
        )
        units = rows.units
        self._unit = units.scale[0, 0].float()
        self._observed = rows.factual(units.restore(rows.outcome[:, None]))
        self._guess = units.restore(guess) if settings.is_priced else torch.zeros_like(guess)

    @torch.no_grad()
    def reprice(self, scores: Tensor) -> None:
        """Set each member's λ from its scores on the pricing rows."""
        if self._settings.fixed_prices:
            exchange = (self._observed[0].std() / self._observed[1].std()).nan_to_num(0, 0)
            prices = exchange * scores.new_tensor(self._settings.fixed_prices)
            self.shadow_prices.copy_(prices)
            return
        # So few rows are solved sooner than a GPU could be told how.
        shares = torch.tensor(self._settings.budgets)
        solved = []
        for revenue, cost in self._predicted(scores).cpu():
            frontier = Frontier(Predictions(revenue.T, cost.T))
            spends = frontier.cheapest + shares * (frontier.dearest - frontier.cheapest)
            solved.append(frontier.shadow_prices(frontier.cuts(spends)))
        self.shadow_prices.copy_(torch.stack(solved))

    def loss(self, scores: Tensor, rows: Tensor, mask: Tensor) -> Tensor:
        """Each member's loss on these experiment rows, in units of the revenue's scale."""
        settings = self._settings
        arm, probability = self.rows.arm[rows], self._probability[rows]
        worth = priced(self._predicted(scores), self.shadow_prices) / self._unit
        temperature: Tensor | float = settings.temperature
        if settings.is_relative:
            variance = (worth - worth.mean(2, keepdim=True)).square().mean((2, 3), keepdim=True)
            temperature = temperature * (variance + 1e-12).sqrt()

        prices = self.shadow_prices if settings.is_priced else torch.zeros_like(self.shadow_prices)
        observed = priced(self._observed[None, :, None, rows], prices) / self._unit
        guess = priced(self._guess.index_select(3, rows), prices) / self._unit
        if settings.loss == "pifd":
            centre = guess.mean(2, keepdim=True) if settings.is_centred else 0
            value = (observed - centre) / probability
            return weighted_mean(pifd_loss(worth, arm, value, temperature), mask[:, rows])
        reward = doubly_robust(guess, observed[:, :, 0], arm, probability, offer_axis=-2)
        return weighted_mean(ppl_loss(worth, reward, temperature), mask[:, rows])

    def value(self, scores: Tensor, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The hard plan's EOM per customer, and its doubly robust revenue less λ × cost."""
        choice = priced(self._predicted(scores), self.shadow_prices).max(2, keepdim=True).indices
        arm, probability = self.rows.arm[rows], self._probability[rows]
        observed = priced(self._observed[None, :, None, rows], self.shadow_prices)
        guess = priced(self._guess.index_select(3, rows), self.shadow_prices)
        reward = doubly_robust(guess, observed[:, :, 0], arm, probability, offer_axis=-2)
        revenue = (choice == arm) / probability * self._observed[0, rows]
        eom = weighted_mean(revenue.mean((1, 2)), mask[:, rows])
        net = weighted_mean(reward.gather(2, choice).mean((1, 2)), mask[:, rows])
        return eom, net

    def _predicted(self, scores: Tensor) -> Tensor:
        return self.rows.units.restore(self.rows.units.means(scores))
