"""The Bi-DFCL paper's loop as one would first write it: one model, in plain eager float32."""

import copy
import time

import torch
from torch import Tensor, nn
from torch.autograd import grad
from torch.nn.utils import parameters_to_vector

from shadowprice.data.dataset import Dataset, Study

BATCH = 4_096
INNER_STEPS = 5
CG_STEPS = 50
DAMPING = 0.01
PRICE = 0.5
Batch = tuple[Tensor, Tensor, Tensor]


def perceptron(n_inputs: int, n_arms: int) -> nn.Module:
    widths = (n_inputs, 128), (128, 64), (64, 32)
    hidden = (layer for pair in widths for layer in (nn.Linear(*pair), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(32, 2 * n_arms), nn.Unflatten(1, (n_arms, 2)))


def paper_loop(study: Study, device: torch.device, n_batches: int) -> float:
    """Rows a second. λ is held fixed, which spares it the paper's search."""
    n_arms = len(study.offers)
    target, teacher, bridge = (perceptron(study.encoder.width, n_arms).to(device) for _ in range(3))
    lower_steps, upper_steps = (torch.optim.Adam(x.parameters()) for x in (target, bridge))

    def table(rows: Dataset) -> Batch:
        outcome = torch.stack(
            [torch.tensor(x[: 10**6] / x.std()) for x in (rows.revenue, rows.cost)], 1
        )
        features, arm = torch.tensor(rows.features[: 10**6]), torch.tensor(rows.arm[: 10**6])
        return features.to(device), arm.to(device), outcome.float().to(device)

    def draw(rows: Batch) -> Batch:
        chosen = torch.randint(len(rows[0]), (BATCH,), device=device)
        return tuple(x[chosen] for x in rows)

    def lower(network: nn.Module, x: Tensor, arm: Tensor, outcome: Tensor) -> Tensor:
        scores = network(x)
        is_own = nn.functional.one_hot(arm, n_arms)[..., None]
        gaps = bridge(x).sigmoid() * (teacher(x).detach() - scores) * (1 - is_own)
        return ((scores * is_own).sum(1) - outcome).square().mean() + gaps.square().mean()

    def upper(network: nn.Module, x: Tensor, arm: Tensor, outcome: Tensor) -> Tensor:
        revenue, cost = network(x).unbind(2)
        probability = (revenue - PRICE * cost).softmax(1).gather(1, arm[:, None])[:, 0]
        return -(probability * outcome[:, 0] * n_arms).mean()

    def step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    def update_bridge(batch: Batch) -> None:
        ahead = copy.deepcopy(target)
        weights = list(ahead.parameters())
        inner = torch.optim.SGD(weights, 0.05)
        for _ in range(INNER_STEPS):
            step(inner, lower(ahead, *batch))
        residual = direction = parameters_to_vector(grad(upper(ahead, *draw(experiment)), weights))
        slope = parameters_to_vector(grad(lower(ahead, *batch), weights, create_graph=True))
        solution = torch.zeros_like(residual)
        for _ in range(CG_STEPS):
            product = torch.cat([x.flatten() for x in grad(slope, weights, direction, True)])
            product = product + DAMPING * direction
            size = residual @ residual
            length = size / (direction @ product)
            solution = solution + length * direction
            residual = residual - length * product
            direction = residual + residual @ residual / size * direction
        step(upper_steps, -slope @ solution.nan_to_num().clamp(-1, 1))

    log, experiment = table(study.log), table(study.experiment)
    for index in range(-INNER_STEPS, n_batches):
        if index == 0:  # The batches before warm up.
            torch.get_device_module(device).synchronize()
            started = time.perf_counter()
        batch = draw(log)
        if index % INNER_STEPS == 0:
            update_bridge(batch)
        step(lower_steps, lower(target, *batch))
    torch.get_device_module(device).synchronize()
    return n_batches * BATCH / (time.perf_counter() - started)
