"""Our Adam against `torch.optim.Adam(fused=True)`: python -m benchmarks.optimiser

Every figure comes from a fresh process, since much of the difference is what torch's optimiser
classes import when the first one is made.
"""

import json
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from unittest.mock import patch

import torch
import typer
from torch import Tensor

import shadowprice
from benchmarks.measuring import python
from shadowprice.data.simulator import ROLES
from shadowprice.training import adam
from shadowprice.training.towers import Tower

SAMPLES = Path(__file__).parents[1] / "data_samples"
_STEPS = 500


class TorchAdam:
    """Our `Adam`'s interface over torch's class. It offers a checkpoint no state."""

    state = ()

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self._optimiser = torch.optim.Adam(self._parameters, betas=adam.BETAS, fused=True)

    def step(self, loss: Tensor, learning_rate: Tensor | float, clip: bool = False) -> None:
        gradients = adam.gradients_of(loss, self._parameters, clip)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.step()


OPTIMISERS = {"ours": adam.Adam, "torch": TorchAdam}


def steps(name: str) -> dict[str, float]:
    """On a small batch, so that the optimiser is a large part of each step."""
    tower, inputs = Tower(10, (64, 16, 8), 8), torch.randn(64, 64)
    started = time.perf_counter()
    optimiser = OPTIMISERS[name](tower.parameters())
    optimiser.step(tower(inputs)[0].square().mean(), 0.01)
    after_first = time.perf_counter()
    for _ in range(_STEPS):
        optimiser.step(tower(inputs)[0].square().mean(), 0.01)
    return {
        "making it and the first step, s": after_first - started,
        "each later step, ms": 1_000 * (time.perf_counter() - after_first) / _STEPS,
    }


def default_fit(name: str) -> dict[str, float]:
    with (
        patch("shadowprice.training.loop.Adam", OPTIMISERS[name]),
        patch("shadowprice.uplift.bilevel.step.Adam", OPTIMISERS[name]),
    ):
        tables = SAMPLES / "experiment.csv", SAMPLES / "log.parquet"
        run = shadowprice.train(*tables, **ROLES.keywords(), device="cpu")
    return {"training, s": run.record.effort.training_seconds}


def in_a_fresh_process(work: str, name: str) -> dict[str, float]:
    code = f"import json, benchmarks.optimiser as x; print(json.dumps(x.{work}({name!r})))"
    cost = python("-c", code)
    return json.loads(cost.output) | {"the whole process, s": cost.seconds}


def main(repeats: int = 5) -> None:
    """Medians. The two take turns, so that a change in the machine's load falls on both."""
    for work in ("steps", "default_fit"):
        turns = [{x: in_a_fresh_process(work, x) for x in OPTIMISERS} for _ in range(repeats)]
        for figure in turns[0]["ours"]:
            medians = {x: statistics.median(turn[x][figure] for turn in turns) for x in OPTIMISERS}
            print(f"{work}, {figure}:", ", ".join(f"{x} {y:.3g}" for x, y in medians.items()))


if __name__ == "__main__":
    typer.run(main)
