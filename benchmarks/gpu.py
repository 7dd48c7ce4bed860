"""Speed on a GPU, at the shape of the paper's Data II: python -m benchmarks.gpu

At the default size it needs about 50 GB of memory on the host, and 25 GB on the GPU.
"""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
import typer

from benchmarks.eager import paper_loop
from benchmarks.truth import regret
from benchmarks.wide import draw_wide
from benchmarks.worlds import N_NUMBERS, ROLES
from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.dataset import Dataset, Study
from shadowprice.data.encoding import Encoder
from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.uplift.fitting import fit_method

N_FEATURES = 192
EXPERIMENT_ROWS = 200_000
PIECE_ROWS = 250_000
LAST_LAYER = "bi-dfcl-ppl hypergradient=last-layer"
_TRAINING = "shadowprice.training"
_SMALL_BATCHES = patch("shadowprice.uplift.core.context.largest_batch", lambda device: 8_192)
# What is timed: an entry, and a change to how it runs.
CASES = {
    "tsm-sl": ("tsm-sl learn-from=log", nullcontext()),
    "tsm-sl, batches of 8,192": ("tsm-sl learn-from=log", _SMALL_BATCHES),
    "last-layer": (LAST_LAYER, nullcontext()),
    "last-layer, batches of 8,192": (LAST_LAYER, _SMALL_BATCHES),
    "last-layer, no graphs": (LAST_LAYER, patch(f"{_TRAINING}.graphs._EAGER_CALLS", 10**9)),
    "last-layer, pinned": (LAST_LAYER, patch(f"{_TRAINING}.residence.SHARE_OF_FREE_MEMORY", 0)),
    "cg": ("bi-dfcl-ppl hypergradient=cg", nullcontext()),
    "bi-dfcl, gates shut": ("bi-dfcl gate=0", nullcontext()),
    "bi-dfcl, batches of 8,192": ("bi-dfcl", _SMALL_BATCHES),
    "bi-dfcl": ("bi-dfcl", nullcontext()),
}


def _piece(encoder: Encoder, labels: list[str], seed: int, piece: int) -> list[np.ndarray]:
    table = read_table(draw_wide("log", PIECE_ROWS, N_NUMBERS + 2, seed, piece).table)
    features = encoder.encode_piece(table)[0]
    return [features, read_arms(table, "offer", labels), *map(table.numbers, ("revenue", "cost"))]


def large_study(n_rows: int, seed: int) -> Study:
    """The log's meaningless features are drawn already encoded, which saves minutes."""
    experiment = draw_wide("experiment", EXPERIMENT_ROWS, N_FEATURES, seed).table
    study = prepare_study(read_table(experiment), None, ROLES)
    meaningful = tuple(x for x in study.encoder.features if not x.name.startswith("z"))
    draw = partial(_piece, Encoder(meaningful, None), [x.label for x in study.offers], seed)
    n_pieces = n_rows // PIECE_ROWS
    features = np.empty((n_pieces, PIECE_ROWS, study.encoder.width), np.float32)

    def fill(piece: int, drawn: list[np.ndarray]) -> list[np.ndarray]:
        np.random.default_rng([seed, piece]).standard_normal(out=features[piece], dtype=np.float32)
        features[piece, :, : drawn[0].shape[1]] = drawn[0]
        return drawn[1:]

    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=spawn) as pool, ThreadPoolExecutor() as threads:
        columns = zip(
            *threads.map(fill, range(n_pieces), pool.map(draw, range(n_pieces))), strict=True
        )
    people = EXPERIMENT_ROWS + np.arange(n_pieces * PIECE_ROWS)
    log = Dataset(features.reshape(len(people), -1), *map(np.concatenate, columns), people)
    return replace(study, log=log)


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        torch.cuda.synchronize()
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def frontier() -> None:
    draw = partial(torch.randn, device="cuda")
    cost = torch.arange(8, device="cuda") * (0.3 * draw(10**7, 1)).exp()
    people = Predictions(cost.sqrt() * (0.5 * draw(10**7, 1)).exp() + 0.1 * draw(cost.shape), cost)

    def with_band() -> None:
        solved = Frontier(people)
        solved.moments(people.revenue, solved.cuts(torch.linspace(0, solved.dearest, 1_001)))

    print(f"frontier and band, 10M × 8: {seconds(with_band):.3f} s")


def main(rows: int = 36_000_000, seed: int = 200, cases: str = ";".join(CASES)) -> None:
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    frontier()
    study = large_study(rows, seed)
    audience = draw_wide("audience", 100_000, N_FEATURES, seed)
    features, _ = study.encoder.encode(read_table(audience.table))
    eager = paper_loop(study, torch.device("cuda"), n_batches=50)
    print(f"the paper's loop in eager torch: {eager / 1e6:.2f}M rows a second")
    for name in cases.split(";"):
        entry, change = CASES[name]
        started = time.perf_counter()
        with change:
            fit = fit_method(study, TrainingSettings(device="cuda", epochs=2).varied(entry), ignore)
        whole = time.perf_counter() - started
        speed = fit.effort.rows_seen / fit.effort.training_seconds
        predictions = fit.model.predict(features)
        lost = regret(predictions.revenue.numpy(), predictions.cost.numpy(), audience)
        print(f"{name}: {speed / 1e6:.1f}M rows a second, {whole:.0f} s in all, regret {lost:.4f}")
    model = fit.model.cuda()
    many = study.log.features[: 2 * 10**6]
    print(f"scoring: {len(many) / seconds(partial(model.predict, many)) / 1e6:.1f}M rows a second")


if __name__ == "__main__":
    typer.run(main)
