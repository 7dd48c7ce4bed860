"""The towers that every conversion method shares."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from shadowprice.conversion.jumps import Jumps
from shadowprice.data.encoding import Encoder
from shadowprice.options.conversion import ConversionSettings
from shadowprice.training.device import mixed_precision
from shadowprice.training.layers import Linear, linear
from shadowprice.training.towers import Embeddings, Tower

N_FOLDS = 5
_WIDTHS = (32, 16)
_STORED_CONVERSIONS = "twin"  # What the conversion tower is called in weights.safetensors.


class Logits(NamedTuple):
    """Each is members × rows. `imputed` is the label that the doubly robust methods guess."""

    click: Tensor
    factual: Tensor
    counterfactual: Tensor
    imputed: Tensor


class WideAndDeep(nn.Module):
    """Each output has its own wide weights and its own head on one deep body."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.wide = Linear(N_FOLDS, n_inputs, n_outputs, gain=0)
        self.deep = Tower(N_FOLDS, (n_inputs, *_WIDTHS), n_outputs)

    def forward(self, inputs: Tensor, own: Tensor | None) -> Tensor:
        first, wide = self.deep.trunk.first, self.wide
        bias, weight = (
            torch.cat([first.bias, wide.bias], 1),
            torch.cat([first.weight, wide.weight], 1),
        )
        sums, direct = linear(bias, weight, inputs, own).split(_WIDTHS[0], 1)
        return direct.float() + self.deep.head(self.deep.trunk.after_first(sums)).float()

    def size(self) -> Tensor:
        """Each input that is used at all pays a near-fixed price, so those that matter are free."""
        weights = torch.cat([self.deep.trunk.first.weight, 3 * self.wide.weight], 1)
        lengths = (weights.square().sum(1) + 1e-8).sqrt()
        return 0.5 * self.deep.size() + 2 * (lengths / 0.03).log1p().sum(1)


class ConversionNetwork(nn.Module):
    """`calibration` holds the slope and the shift of the served logit."""

    is_shown: Tensor
    start: Tensor
    calibration: Tensor

    def __init__(self, encoder: Encoder, settings: ConversionSettings) -> None:
        super().__init__()
        self.embeddings = Embeddings(encoder, N_FOLDS)
        width = self.embeddings.width
        self.clicks = WideAndDeep(width, 1)
        self.jumps = Jumps(N_FOLDS)
        width += self.jumps.width + 1
        self.add_module(_STORED_CONVERSIONS, WideAndDeep(width, 2))
        self.imputer = WideAndDeep(width, 1) if settings.method.endswith("dr") else None
        shown = [x.name not in settings.hidden for x in encoder.features for _ in range(x.width)]
        self._hides = not all(shown)
        self.register_buffer("is_shown", torch.tensor(shown or [True]))
        self.register_buffer("start", torch.zeros(4, 1, 1))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    @property
    def conversions(self) -> WideAndDeep:
        """The tower with the factual and the counterfactual head."""
        return getattr(self, _STORED_CONVERSIONS)

    def forward(self, features: Tensor) -> Logits:
        with mixed_precision(features.device):
            inputs, vectors = self.embeddings(features)
            click = self.clicks(inputs, vectors)[:, 0] + 4 * self.embeddings.id_sum(vectors, 0)
            # Whatever drives clicks often drives conversion too, and clicks are far better known.
            hint = click.detach()[:, None]
            if self._hides:
                hint = torch.zeros_like(hint)
                inputs, vectors = self.embeddings(features * self.is_shown)
            id_effect = self.embeddings.id_sum(vectors, 1)
            parts = vectors, self.jumps(features), hint
            own = torch.cat([x.to(inputs) for x in parts if x is not None], 1)
            factual, counterfactual = self.conversions(inputs, own).unbind(1)
            imputed = self.imputer(inputs, own)[:, 0] if self.imputer else factual
        logits = click, factual + id_effect, counterfactual - id_effect, imputed + id_effect
        return Logits(*(torch.stack(logits) + self.start))

    def start_at(self, click_rate: float, conversion_rate: float) -> None:
        rates = [click_rate, conversion_rate, 1 - conversion_rate, conversion_rate]
        self.start.copy_(torch.tensor(rates).logit().view(4, 1, 1))

    def rates(self, features: Tensor) -> Tensor:
        """What is served: the click rate, and the calibrated conversion rate."""
        logits = self(features)
        slope, shift = self.calibration
        conversion = (slope * logits.factual + shift).sigmoid().mean(0)
        return torch.stack([logits.click.sigmoid().mean(0), conversion])
