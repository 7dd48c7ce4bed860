"""Time and memory, on an otherwise idle machine: python -m benchmarks.speed [PART ...]"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import duckdb
import numpy as np
import pandas as pd
import torch
import typer

import shadowprice
from benchmarks.browser import chromium, serving
from benchmarks.contest import tables
from benchmarks.impression_worlds import draw_impressions
from benchmarks.peers import PEERS, fit_peer
from shadowprice.allocation.frontier import Frontier, Predictions
from shadowprice.bidding.sample import simulate_auctions
from shadowprice.data.reading import read_table
from shadowprice.data.simulator import simulate
from shadowprice.data.writing import write_table
from shadowprice.offline_eval.simulator import RANKERS, Ranker, simulate_requests

SEED = 200
ROLES = ("--treatment=offer", "--revenue=revenue", "--cost=cost")
SHOP = {"treatment": "offer", "control": "No offer", "revenue": "revenue", "cost": "cost"}
# A child inherits its parent's peak memory, so a small process stands between.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
# Times a move of the slider: the handler, and the layout that it causes.
_DRAG = """slider => Array.from({length: 300}, (_, step) => {
    const started = performance.now();
    slider.value = +slider.min + (slider.max - slider.min) * step / 300;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    document.body.getBoundingClientRect();
    return performance.now() - started;
})"""
# Seconds from a click until the page's last heading is there.
_UNTIL_DRAWN = """link => new Promise(done => {
    const started = performance.now();
    const headings = () => [...document.querySelectorAll("h3")].map(x => x.textContent);
    const seconds = () => (performance.now() - started) / 1000;
    const look = () => headings().includes("New model") ? done(seconds()) : setTimeout(look, 10);
    link.click();
    look();
})"""


def command(*words: object) -> tuple[float, float]:
    """A whole command's seconds and peak memory in GB."""
    started = time.perf_counter()
    line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "shadowprice", *map(str, words)]
    peak = int(subprocess.run(line, capture_output=True, check=True).stdout)
    return time.perf_counter() - started, peak / (1e9 if sys.platform == "darwin" else 1e6)


def frontier(folder: Path) -> None:
    """Against the usual way: bisect λ in NumPy, for one budget and with no band."""
    rng = np.random.default_rng(SEED)
    cost = (np.arange(8) * rng.lognormal(0, 0.3, (1_000_000, 1))).astype(np.float32)
    revenue = (
        np.sqrt(cost) * rng.lognormal(0, 0.5, (len(cost), 1)) + rng.normal(0, 0.1, cost.shape)
    ).astype(np.float32)
    predictions, scores = (
        Predictions(torch.tensor(revenue), torch.tensor(cost)),
        torch.randn(cost.shape),
    )
    times = []
    for _ in range(5):
        started = time.perf_counter()
        solved = Frontier(predictions)
        solved.moments(scores, solved.cuts(torch.linspace(0, solved.dearest, 1_001)))
        times.append(time.perf_counter() - started)
    started, low, high = time.perf_counter(), 0.0, 100.0
    for _ in range(30):
        middle = (low + high) / 2
        spend = np.take_along_axis(cost, (revenue - middle * cost).argmax(1)[:, None], 1).sum()
        low, high = (middle, high) if spend > solved.dearest / 3 else (low, middle)
    print(
        f"frontier and band, 1M × 8: {statistics.median(times):.2f} s (slowest {max(times):.2f} s)"
    )
    print(f"bisection for one budget: {time.perf_counter() - started:.2f} s")


def training(folder: Path) -> None:
    """The whole `train` command from CSV, against only the fitting of the five learners."""
    for family in ("doses", "segments"):
        experiment, log, _ = tables(family, SEED, 1)
        for name, table in (("rct", experiment), ("obs", log)):
            write_table(table, folder / f"{name}.csv")
        files = (f"--{name}={folder / name}.csv" for name in ("rct", "obs"))
        ours, memory = command(
            "train", *files, *ROLES, "--control=offer 0", "--out", folder / family
        )
        fitting = shadowprice.load(folder / family).record.effort.training_seconds
        started = time.perf_counter()
        for learner, pools in PEERS.values():
            fit_peer(learner, pd.concat([experiment, log]) if pools else experiment)
        peers = time.perf_counter() - started
        print(
            f"train, {family}: command {ours:.1f} s and {memory:.2f} GB, fitting {fitting:.1f} s; "
            f"five LightGBM learners {peers:.1f} s ({peers / fitting:.1f} times the fitting)"
        )


def dashboard(folder: Path) -> None:
    with chromium() as browser:
        for start in ("first", "second", "third", "fourth"):
            page, started = browser.new_page(), time.perf_counter()
            with serving(folder) as address:
                page.goto(address)
                page.get_by_test_id("budget-slider").wait_for(timeout=180_000)
                print(f"slider on screen, {start} start: {time.perf_counter() - started:.1f} s")
            page.close()

        million = folder / "million.parquet"
        write_table(simulate("audience", 1_000_000, SEED).table, million)
        run = next((folder / "runs").iterdir())
        seconds, memory = command(
            "allocate", run, million, "--budget=5e5", "--out", folder / "plan.csv"
        )
        print(f"allocate, 1M people: {seconds:.1f} s and {memory:.2f} GB")
        with serving(folder) as address:
            page = browser.new_page()
            page.goto(address)
            for people in ("10,000", "1,000,000"):
                page.get_by_text(f"for {people} people").wait_for(timeout=180_000)
                times = page.get_by_test_id("budget-slider").evaluate(_DRAG)
                print(
                    f"drag, {people} people: {np.median(times):.1f} ms (slowest {max(times):.1f})"
                )
                page.locator("input[type=file]").set_input_files(million)


def reading(folder: Path) -> None:
    """Against DuckDB's own read into Arrow."""
    table = simulate("experiment", 1_000_000, SEED).table
    for path in (folder / "clean.csv", folder / "clean.parquet"):
        write_table(table, path)
        ours = quickest(partial(read_table, path))
        peer = quickest(lambda path=path: duckdb.connect().sql(f"FROM '{path}'").to_arrow_table())
        print(f"read 1M rows of {path.suffix}: {ours:.2f} s, {ours / peer:.2f} times DuckDB's")


def rules(folder: Path) -> None:
    """The whole command; benchmarks.constrained times the solver alone."""
    shadowprice.train(simulate("experiment", 16_000).table, **SHOP, out=folder / "run")
    write_table(simulate("audience", 1_000_000, SEED).table, folder / "people.parquet")
    line = ("allocate", folder / "run", folder / "people.parquet", "--budget=5e5")
    limits = (
        "count of 20% off <= 30000",
        "spend <= 90000 where region = City",
        "no offers where age > 70",
    )
    cost = command(*line, *(f"--rule={x}" for x in limits), "--out", folder / "plan.parquet")
    print("allocate, 1M people with three rules: {:.1f} s and {:.2f} GB".format(*cost))


def conversion(folder: Path) -> None:
    path = folder / "impressions.parquet"
    write_table(draw_impressions("smooth", SEED, 1_000_000, n_numbers=28).table, path)
    cost = command("cvr", path, "--click=click", "--conversion=conversion", "--out", folder / "run")
    print("cvr, 1M × 30: {:.1f} s and {:.2f} GB".format(*cost))
    with chromium() as browser, serving(folder) as address:
        page, times = browser.new_page(), []
        page.goto(f"{address}/conversion")
        page.get_by_role("button", name="Start training").wait_for(timeout=120_000)
        for _ in range(4):
            page.get_by_role("link", name="Train").click()
            page.get_by_role("heading", name="Runs").wait_for()
            page.wait_for_timeout(500)
            times.append(page.get_by_role("link", name="Conversion").evaluate(_UNTIL_DRAWN))
        print(f"its page, drawn again: {statistics.median(times):.2f} s")


def offline(folder: Path) -> None:
    rankers = RANKERS | {f"other {n}": Ranker(fit=0.1 * n, cheap=0.5) for n in range(3)}
    table = simulate_requests(1_000_000, SEED, rankers).table.drop(columns="propensity")
    write_table(table, folder / "requests.parquet")
    names = ("--request=request_id", "--policy=policy", "--logged=live", "--reward=click")
    cost = command("ope", folder / "requests.parquet", *names)
    print("ope, 1M requests × 5 candidates: {:.1f} s and {:.2f} GB".format(*cost))


def bidding(folder: Path) -> None:
    cost = command("bid", "simulate", f"--seed={SEED}", "--methods=msbcb")
    print("bid simulate, MSBCB alone: {:.1f} s and {:.2f} GB".format(*cost))
    run = shadowprice.bid_train(simulate_auctions(8_000), user="user_id")
    requests = simulate_auctions(250_000, SEED).drop(columns=["price", "won", "cost", "value"])
    write_table(requests, path := folder / "requests.parquet")
    seconds = quickest(lambda: shadowprice.bid_score(run, path, 5e6))
    print(f"bid_score, from file to bids: {len(requests) / seconds:,.0f} requests a second")


def quickest(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


PARTS = {
    part.__name__: part
    for part in (frontier, training, dashboard, reading, rules, conversion, offline, bidding)
}


def main(parts: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    typer.run(main)
