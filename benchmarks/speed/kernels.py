"""The solver and the training loop by themselves, and the command's start."""

import shutil
import statistics
import subprocess
import tempfile
import timeit

import numpy as np
import torch

from benchmarks.eager import paper_loop
from benchmarks.measuring import command, python
from benchmarks.speed.files import SEED
from benchmarks.speed.peers import bisect
from benchmarks.truth import regret
from benchmarks.wide import draw_wide
from benchmarks.worlds import ROLES
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.uplift.fitting import fit_method

_RELEASE = "d07097f:engine"
_RELEASED_FRONTIER = """
import statistics, sys, timeit, torch
sys.path.insert(0, sys.argv[1])
from shadowprice.allocation.frontier import Frontier, Predictions
people = Predictions(*torch.load(sys.argv[1] + "/people.pt"))

def with_band():
    solved = Frontier(people)
    solved.moments(people.revenue, solved.cuts(torch.linspace(0, solved.dearest, 1_001)))

print(statistics.median(timeit.repeat(with_band, number=1)))
"""
_LOOPS = ("tsm-sl", *(f"bi-dfcl-ppl hypergradient={x}" for x in ("last-layer", "cg")))


def frontier() -> None:
    """In pieces, as an audience is solved. Release 0.2.0 comes from the checkout's history."""
    rng = np.random.default_rng(SEED)
    cost = (np.arange(8) * rng.lognormal(0, 0.3, (10**6, 1))).astype(np.float32)
    revenue = np.sqrt(cost) * rng.lognormal(0, 0.5, (10**6, 1)) + rng.normal(0, 0.1, cost.shape)
    both, workers = torch.tensor(np.array([revenue, cost])).float(), Workers()

    def with_band() -> None:
        pieces = workers.map(SolvedPiece, [Predictions(*x) for x in both.chunk(8, 1)])
        solved = Knapsack([*pieces], workers)
        solved.trace(torch.linspace(0, solved.dearest, 1_001).double())

    ours = statistics.median(timeit.repeat(with_band, number=1))
    with tempfile.TemporaryDirectory() as folder:
        torch.save(both, f"{folder}/people.pt")
        subprocess.run(["git", "archive", "-o", f"{folder}/old.zip", _RELEASE], check=True)
        shutil.unpack_archive(f"{folder}/old.zip", folder)
        released = float(python("-c", _RELEASED_FRONTIER, folder).output)
    peer = timeit.timeit(lambda: bisect(both[0].numpy(), cost, 10**6), number=1)
    print(f"frontier and band, 1M × 8: {ours:.2f} s; in 0.2.0 {released:.2f} s")
    print(f"bisection for one budget: {peer:.2f} s")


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
