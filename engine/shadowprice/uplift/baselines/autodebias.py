"""AutoDebias (Chen et al., 2021): the experiment learns weights and imputed labels for the log."""

import torch
from torch import Tensor, nn

from shadowprice.training.folds import weighted_mean
from shadowprice.training.layers import Linear
from shadowprice.training.loss_terms import LossTerms, total
from shadowprice.uplift.baselines.meta import MetaLearner
from shadowprice.uplift.core.context import FitContext, MethodResult, Source
from shadowprice.uplift.core.losses import factual_loss, squared_gap
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

_IMPUTED_WEIGHT = 0.5
_META_LEARNING_RATE = 0.01


class _Debiaser(nn.Module):
    """Linear models: a weight on each row's error, and a weight and a label for every offer."""

    def __init__(self, experiment: Source, n_arms: int) -> None:
        super().__init__()
        rows = experiment.rows
        self.of_person = Linear(N_FOLDS, rows.features.shape[1], 4, gain=0)
        self.of_outcome = Linear(N_FOLDS, 2, 1, gain=0)
        self.of_offer = nn.Parameter(torch.zeros(N_FOLDS, 4, n_arms, 1))
        self.if_given = nn.Parameter(torch.zeros(N_FOLDS, 4, 1, 1))
        is_arm = (rows.arm[:, None] == torch.arange(n_arms).to(rows.arm)).float()
        seen = experiment.masks.train[:, None].float()
        with torch.no_grad():
            self.of_offer[:, 2:, :, 0] = (
                (seen * rows.outcome) @ is_arm / (seen @ is_arm).clamp(min=1)
            )

    def forward(self, rows: Rows) -> tuple[Tensor, Tensor, Tensor]:
        is_given = torch.arange(self.of_offer.shape[2], device=rows.arm.device)[:, None] == rows.arm
        linear = (
            self.of_person(rows.features.float().T)[:, :, None]
            + self.of_offer
            + self.if_given * is_given
        )
        own = rows.factual(linear[:, 0]) + self.of_outcome(rows.outcome.tanh())[:, 0]
        return (own / 5).exp(), (linear[:, 1] / 5).exp(), linear[:, 2:]


def fit_autodebias(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    log = trainer.table("log")
    trainer.warm_up("Warm start", trainer.network, log)
    debiaser = _Debiaser(trainer.experiment, trainer.n_arms).to(context.device)
    meta = MetaLearner(trainer, debiaser, _META_LEARNING_RATE)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        def lower(scores: Tensor, own: Tensor, every: Tensor, labels: Tensor) -> LossTerms:
            imputed = (every * squared_gap(scores, labels, rows)).mean(1)
            return {
                "prediction": weighted_mean(own * factual_loss(scores, rows), mask),
                "pseudo_label": weighted_mean(_IMPUTED_WEIGHT * imputed, mask),
            }

        debiasing = debiaser(rows)
        meta.step(lambda network: total(lower(network(rows.features).scores, *debiasing)))
        return lower(trainer.network(rows.features).scores, *(x.detach() for x in debiasing))

    return trainer.train(log, loss, validate=trainer.experiment.validator(), upper=meta.level)
