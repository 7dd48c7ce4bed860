"""The upper level of LTD and AutoDebias: the experiment's prediction error, one step ahead."""

import torch
from torch import Tensor, nn

from shadowprice.training.adam import Adam
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import UpperLevel
from shadowprice.uplift.bilevel.implicit import Loss, Scorer, explicit
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.paper_trainer import PaperTrainer

_BATCH_SIZE = 1_024
_LOOK_AHEAD = 0.05


class MetaLearner:
    def __init__(self, trainer: PaperTrainer, upper_model: nn.Module, learning_rate: float) -> None:
        self._trainer = trainer
        self._learning_rate = learning_rate
        self._optimiser = Adam(upper_model.parameters())
        self.level = UpperLevel([*upper_model.parameters(), *self._optimiser.state])

    def step(self, lower: Loss, penalty: Tensor | float = 0) -> None:
        experiment = self._trainer.experiment
        device = self._trainer.context.device
        chosen = torch.randint(len(experiment.rows), (_BATCH_SIZE,), device=device)
        rows, mask = experiment.rows.take(chosen), experiment.masks.train[:, chosen]

        def upper(network: Scorer) -> Tensor:
            return weighted_mean(factual_loss(network(rows.features).scores, rows), mask)

        ahead = explicit(self._trainer.network, lower, upper, _LOOK_AHEAD)
        self._optimiser.step(ahead + penalty, self._learning_rate)
