"""The parts from which every network is built: its inputs, and small sparse towers."""

import torch
from torch import Tensor, nn

from shadowprice.data.encoding import Encoder
from shadowprice.training.layers import Linear, Trunk

_EMBEDDING_WIDTH = 4
_SHARE_OF_IDS_HIDDEN = 0.25


def columns(features: Tensor) -> Tensor:
    """Rows last, and in the precision of the products that follow."""
    device = features.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
    return features.to(dtype).T


class SoftSteps(nn.Module):
    """The inputs, and ramps along each continuous one, from which sharp rules are easy to build."""

    continuous: Tensor
    knots: Tensor

    def __init__(self, encoder: Encoder, n_steps: int = 5) -> None:
        super().__init__()
        self.register_buffer("continuous", torch.tensor(encoder.continuous, dtype=torch.long))
        self.register_buffer("knots", torch.linspace(-1.2, 1.2, n_steps)[:, None])
        self.width = encoder.width - len(encoder.ids) + len(self.continuous) * len(self.knots)

    def forward(self, features: Tensor) -> Tensor:
        inputs = columns(features).contiguous()
        steps = inputs.index_select(0, self.continuous)[:, None] - self.knots.to(inputs)
        return torch.cat([inputs, steps.clamp_(-0.5, 0.5).flatten(0, 1)])


class Tower(nn.Module):
    def __init__(self, n_members: int, widths: tuple[int, ...], n_out: int) -> None:
        super().__init__()
        self.trunk = Trunk(n_members, widths, gain=0.3, activation=nn.functional.silu)
        self.head = Linear(n_members, widths[-1], n_out, gain=0.1)

    def forward(self, inputs: Tensor, own: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(inputs, own)
        return self.head(hidden).float(), hidden

    def size(self, l2_weight: float = 0.3) -> Tensor:
        """L1 on the inputs, so that few matter; L2 above, so that scale cannot dodge the L1."""
        later = (layer.weight for layer in (*self.trunk.rest, self.head))
        squares = sum(weight.square().sum((1, 2)) for weight in later)
        return self.trunk.first.weight.abs().sum((1, 2)) + l2_weight * squares


class Embeddings(nn.Module):
    """Soft steps, then a learnt vector for each id. Unknown ids, of code 0, share one vector."""

    starts: Tensor

    def __init__(self, encoder: Encoder, n_members: int) -> None:
        super().__init__()
        sizes = torch.tensor([0, *(len(feature.levels) + 1 for feature in encoder.ids)])
        self.steps = SoftSteps(encoder)
        self.register_buffer("starts", sizes.cumsum(0)[:-1, None])
        self.vectors = nn.Parameter(torch.zeros(n_members, int(sizes.sum()), _EMBEDDING_WIDTH))
        self.width = self.steps.width + _EMBEDDING_WIDTH * len(self.starts)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """The inputs that members share, and each one's own vectors."""
        if not len(self.starts):
            return self.steps(features), None
        plain, codes = features.tensor_split([-len(self.starts)], dim=1)
        codes = codes.T.long()
        if torch.is_grad_enabled():  # Hiding ids in training teaches the unknown id's vector.
            codes = codes * (torch.rand_like(codes, dtype=torch.float32) > _SHARE_OF_IDS_HIDDEN)
        vectors = self.vectors.index_select(1, (codes + self.starts).flatten())
        vectors = vectors.unflatten(1, codes.shape).mT.flatten(1, 2)
        inputs = self.steps(plain)
        return inputs, vectors.to(inputs)

    @staticmethod
    def id_sum(vectors: Tensor | None, coordinate: int) -> Tensor | int:
        """One coordinate of a row's id vectors, added up: a random effect for an output."""
        return 0 if vectors is None else vectors[:, coordinate::_EMBEDDING_WIDTH].sum(1).float()

    def size(self) -> Tensor:
        return self.vectors.square().sum((1, 2))
