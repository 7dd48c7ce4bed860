"""The one large matrix product of every network, by each device's quickest route."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad


def affine(bias: Tensor, weight: Tensor, inputs: Tensor) -> Tensor:
    """bias + weight @ inputs."""
    if inputs.is_cuda:
        # Tensor cores want multiples of 8, and the padding can carry the bias.
        spare = 8 - len(inputs) % 8
        weight = torch.cat([weight, pad(bias, (0, spare - 1))], 1)
        if inputs.is_contiguous():
            return weight @ pad(inputs, (0, 0, 0, spare), value=1)
        return weight @ pad(inputs.T, (0, spare), value=1).T
    if torch.is_inference_mode_enabled() and has_onednn():
        # In float32, torch's default library runs at half speed on AMD processors.
        return _onednn_product(weight, inputs).add_(bias)
    return torch.addmm(bias, weight, inputs)


@cache
def has_onednn() -> bool:
    """The operator is private to torch, so it is used only if it passes a small test."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    weight = torch.arange(6, dtype=torch.float32).view(2, 3)
    inputs = torch.arange(12, dtype=torch.float32).view(3, 4)
    try:
        return torch.equal(_onednn_product(weight, inputs), weight @ inputs)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _onednn_product(weight: Tensor, inputs: Tensor) -> Tensor:
    """torch's public way to oneDNN, `to_mkldnn`, would copy both operands and the result."""
    return torch.ops.mkldnn._linear_pointwise(weight, inputs.T, None, "none", [], "")
