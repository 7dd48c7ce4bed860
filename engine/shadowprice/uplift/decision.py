"""The upper level: the experiment's judgement of the decisions that some scores lead to."""

import torch
from torch import Tensor

from shadowprice.allocation.frontier import Frontier, Predictions
from shadowprice.uplift.losses import masked_mean, ppl_loss, priced
from shadowprice.uplift.outcomes import Rows

_PRICING_ROWS = 2_048
_SOFTNESS = 0.15


class Judge:
    """The cost-priced PPL loss on doubly robust rewards, at each training budget's λ*.

    With λ* held fixed, a reward of revenue alone would count extra spend as free, although the
    solver would raise λ* and take it back. So the reward is revenue − λ* × cost.
    """

    def __init__(
        self,
        rows: Rows,
        probability: Tensor,
        guess: Tensor,
        mask: Tensor,
        budgets: tuple[float, ...],
    ) -> None:
        """`guess` holds scaled means that only remove noise; `mask` is each member's rows."""
        self.rows, self._mask = rows, mask
        self.pricing_features = rows.features[:: len(rows) // _PRICING_ROWS + 1]
        self.shadow_prices = torch.empty(0)
        self._budgets = torch.tensor(budgets, dtype=torch.float64, device=mask.device)
        surprise = (rows.outcome - rows.factual(guess)) / probability
        index = rows.arm.expand(*surprise.shape[:2], 1, -1)
        self._outcomes = rows.units.restore(guess.scatter_add(2, index, surprise[:, :, None]))

    @torch.no_grad()
    def reprice(self, scores: Tensor) -> None:
        """Solve each member's λ* at each budget, a share of the way along its own frontier."""
        prices = []
        for revenue, cost in self._predicted(scores):
            frontier = Frontier(Predictions(revenue.T, cost.T))
            spends = frontier.cheapest + self._budgets * (frontier.dearest - frontier.cheapest)
            prices.append(frontier.shadow_prices(frontier.cuts(spends)))
        self.shadow_prices = torch.stack(prices)

    def loss(self, scores: Tensor, rows: Tensor) -> Tensor:
        """Each member's loss on these experiment rows, in units of the revenue's scale."""
        unit = self.rows.units.scale[0, 0].float()
        worth = priced(self._predicted(scores), self.shadow_prices) / unit
        reward = priced(self._outcomes.index_select(3, rows), self.shadow_prices) / unit
        # The temperature follows the scores' spread, or merely bolder scores would look better.
        variance = (worth - worth.mean(2, keepdim=True)).square().mean((2, 3), keepdim=True)
        losses = ppl_loss(worth, reward - reward[:, :, :1], _SOFTNESS * (variance + 1e-12).sqrt())
        return masked_mean(losses, self._mask[:, rows])

    def _predicted(self, scores: Tensor) -> Tensor:
        return self.rows.units.restore(self.rows.units.means(scores))
