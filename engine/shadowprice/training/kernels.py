"""The one large matrix product of every network, by each device's quickest route."""

import torch
from torch import Tensor
from torch.nn.functional import pad

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in (
    "AVX2",
    "AVX512",
)


def affine(bias: Tensor, weight: Tensor, inputs: Tensor) -> Tensor:
    """bias + weight @ inputs."""
    if inputs.is_cuda:
        # Tensor cores want multiples of 8, and the padding can carry the bias.
        spare = 8 - len(inputs) % 8
        weight = torch.cat([weight, pad(bias, (0, spare - 1))], 1)
        if inputs.is_contiguous():
            return weight @ pad(inputs, (0, 0, 0, spare), value=1)
        return weight @ pad(inputs.T, (0, spare), value=1).T
    if _HAS_ONEDNN and torch.is_inference_mode_enabled():
        # In float32, torch's default library runs at half speed on AMD processors.
        product = torch.ops.mkldnn._linear_pointwise(weight, inputs.T, None, "none", [], "")
        return product.add_(bias)
    return torch.addmm(bias, weight, inputs)
