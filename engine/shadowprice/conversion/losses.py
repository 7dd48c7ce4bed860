"""Each method's loss, from terms that they share. Results have one number for each member."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor
from torch.nn.functional import softplus

from shadowprice.conversion.network import Logits
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loss_terms import LossTerms

LEAST_PROPENSITY = 0.01
_ESCM2_WEIGHT = 0.1


def log_loss(label: Tensor | float, logit: Tensor) -> Tensor:
    return softplus(logit) - label * logit


@dataclass(frozen=True)
class ConversionLosses:
    """`weight` is how many impressions each row stands for; 0 where a member may not see it."""

    logits: Logits
    click: Tensor
    conversion: Tensor
    weight: Tensor
    strength: float
    clip: float = LEAST_PROPENSITY

    @cached_property
    def propensity(self) -> Tensor:
        return self.logits.click.detach().sigmoid().clamp(self.clip, 1 - LEAST_PROPENSITY)

    def terms(self, method: str) -> LossTerms:
        terms = {}
        for name, weight in TERM_WEIGHTS[method].items():
            term = getattr(self, name)()
            terms[name] = term if weight == 1 else weight * term
        return terms

    def ctr(self) -> Tensor:
        return weighted_mean(log_loss(self.click, self.logits.click), self.weight)

    def ctcvr(self) -> Tensor:
        both = (self.logits.click.sigmoid() * self.logits.factual.sigmoid()).logit(1e-6)
        return weighted_mean(log_loss(self.conversion, both), self.weight)

    def on_clicks(self) -> Tensor:
        errors = log_loss(self.conversion, self.logits.factual)
        return weighted_mean(errors, self.weight * self.click)

    def factual(self) -> Tensor:
        return self._over_all_impressions(self.logits.factual)

    def counterfactual(self) -> Tensor:
        weight = self.weight * (1 - self.click) / (1 - self.propensity)
        return weighted_mean(log_loss(1, self.logits.counterfactual), weight)

    def regulariser(self) -> Tensor:
        gap = 1 - self.logits.factual.sigmoid() - self.logits.counterfactual.sigmoid()
        return self.strength * weighted_mean(gap.abs(), self.weight)

    def doubly_robust(self) -> Tensor:
        """With an imputed label, since an imputed error would leave IPW's gradient as it is."""
        guess = self.logits.imputed.detach().sigmoid()
        label = guess + self.click / self.propensity * (self.conversion - guess)
        return weighted_mean(log_loss(label, self.logits.factual), self.weight)

    def imputation(self) -> Tensor:
        return self._over_all_impressions(self.logits.imputed)

    def _over_all_impressions(self, logit: Tensor) -> Tensor:
        weight = self.weight * self.click / self.propensity
        return weighted_mean(log_loss(self.conversion, logit), weight)


# Each method's terms, as `ConversionLosses` names them, and their weights.
TERM_WEIGHTS: dict[str, dict[str, float]] = {
    "dcmt": {"ctr": 1, "factual": 1, "counterfactual": 1, "regulariser": 1, "ctcvr": 1},
    "click-only": {"ctr": 1, "on_clicks": 1},
    "esmm": {"ctr": 1, "ctcvr": 1},
    "ipw": {"ctr": 1, "factual": 1},
    "dr": {"ctr": 1, "doubly_robust": 1, "imputation": 1},
    "escm2-ipw": {"ctr": 1, "ctcvr": 1, "factual": _ESCM2_WEIGHT},
    "escm2-dr": {"ctr": 1, "ctcvr": 1, "doubly_robust": _ESCM2_WEIGHT, "imputation": _ESCM2_WEIGHT},
}


def conversion_weight(method: str, click_rate: float) -> float:
    """The weight of a method's loss on the factual head, so that all are penalised alike."""
    own_loss = {"esmm": 0, "escm2-ipw": _ESCM2_WEIGHT, "escm2-dr": _ESCM2_WEIGHT}
    return own_loss[method] + click_rate if method in own_loss else 1
