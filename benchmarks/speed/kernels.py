"""The solver and the training loop by themselves, and the command's start."""

import statistics
import timeit

import numpy as np
import torch

from benchmarks.eager import paper_loop
from benchmarks.measuring import command
from benchmarks.speed.files import SEED
from benchmarks.speed.peers import bisect
from benchmarks.truth import regret
from benchmarks.wide import draw_wide
from benchmarks.worlds import ROLES
from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.uplift.fitting import fit_method

_LOOPS = ("tsm-sl", *(f"bi-dfcl-ppl hypergradient={x}" for x in ("last-layer", "cg")))


def frontier() -> None:
    rng = np.random.default_rng(SEED)
    cost = (np.arange(8) * rng.lognormal(0, 0.3, (10**6, 1))).astype(np.float32)
    revenue = np.sqrt(cost) * rng.lognormal(0, 0.5, (10**6, 1)) + rng.normal(0, 0.1, cost.shape)
    people = Predictions(torch.tensor(revenue).float(), torch.tensor(cost))

    def with_band() -> None:
        solved = Frontier(people)
        solved.moments(people.revenue, solved.cuts(torch.linspace(0, solved.dearest, 1_001)))

    ours = statistics.median(timeit.repeat(with_band, number=1))
    peer = timeit.timeit(lambda: bisect(people.revenue.numpy(), cost, 10**6), number=1)
    print(f"frontier and band, 1M × 8: {ours:.2f} s; bisection for one budget {peer:.2f} s")


def loops() -> None:
    """At 192 features and five offers, for two epochs."""
    sizes = {"experiment": 20_000, "log": 300_000, "audience": 30_000}
    *tables, audience = (draw_wide(source, n, 192, SEED) for source, n in sizes.items())
    study = prepare_study(*(read_table(x.table) for x in tables), ROLES)
    features, _ = study.encoder.encode(read_table(audience.table))
    print(
        f"the paper's loop in eager torch: {paper_loop(study, torch.device('cpu'), 20):,.0f} rows/s"
    )
    for entry in _LOOPS:
        fit = fit_method(study, TrainingSettings(device="cpu", epochs=2).varied(entry), ignore)
        predictions = fit.model.predict(features)
        lost = regret(predictions.revenue.numpy(), predictions.cost.numpy(), audience)
        speed = fit.effort.rows_seen / fit.effort.training_seconds
        print(f"{entry}: {speed:,.0f} rows/s, regret {lost:.3f}", flush=True)


def main() -> None:
    print(f"--help: {statistics.median(command('--help').seconds for _ in range(5)):.2f} s")
    frontier()
    loops()
