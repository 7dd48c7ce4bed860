"""Programmes, on simulated customers: python -m benchmarks.programme FOLDER"""

import datetime
import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import typer

import shadowprice
from benchmarks import campaigns
from benchmarks.campaigns import NAMES, PRICES, VALUES, customers, write_programme
from benchmarks.measuring import command
from benchmarks.postgres import PASSWORD, postgres
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import write_table

SEED = 300
_OPT_OUT = 'rules = ["no offers where opted_out = yes"]'
_START, _WEEKS = datetime.date(2027, 1, 4), 13


def bound(folder: Path) -> None:
    people = customers(10_000, SEED)
    worth = campaigns.predicted_worth(folder, people)
    worth[people["opted_out"], 0] = -np.inf
    extras = _OPT_OUT, "floor = 600", "budget = 900", ""
    for most in (1, 2, 4):
        for budget in (3_000, 20_000):
            head = f"budget = {budget}\nmax_offers_per_person = {most}"
            listed = shadowprice.programme(
                write_programme(folder / "p.toml", head, extras), people
            ).table
            best = campaigns.highs_bound(
                worth, budget, np.full(len(people), most), {1: (600, budget), 2: (0, 900)}
            )
            gap = 1 - campaigns.worth_of(listed, people, worth) / best
            print(f"{most} offers each, budget {budget:,}: {gap:.4%} below HiGHS's bound")


def _audience(folder: Path, n_people: int) -> Path:
    path = folder / f"{n_people} people"
    for piece in range(0 if path.exists() else n_people // 10**6):
        table = customers(10**6, SEED + 10 + piece)
        path.mkdir(exist_ok=True)
        pq.write_table(
            pa.table(table.assign(id=table["id"] + piece * 10**6)), path / f"{piece}.parquet"
        )
    return path


def speed(folder: Path) -> None:
    for most in (1, 2):
        head = f"budget = 600000\nmax_offers_per_person = {most}"
        path = write_programme(folder / "p.toml", head, (_OPT_OUT, "", "budget = 90000", ""))
        cost = command(
            "programme", path, _audience(folder, 10**6), "--out", folder / "list.parquet"
        )
        print(f"1M people, {most} offers each: {cost}")


def memory(folder: Path) -> None:
    people, out = _audience(folder, 20 * 10**6), ("--out", folder / "list.parquet", "--json")
    rules = "--rule", "no offers where opted_out = yes", "--rule", "count of big <= 500000"
    cost = command("allocate", folder / NAMES[0], people, "--budget", 10**7, *rules, *out)
    print(f"allocate with rules, 20M people: {cost}; {json.loads(cost.output)['mix']}", flush=True)
    path = write_programme(folder / "p.toml", "budget = 1e7", (_OPT_OUT, "", "budget = 1e6", ""))
    print(f"programme, 20M people: {command('programme', path, people, *out)}")


def warehouse(folder: Path) -> None:
    """Whole commands, the quicker of two each."""
    os.environ["PGPASSWORD"] = PASSWORD
    people = _audience(folder, 10**6)
    with postgres() as server:
        write_table(read_table(people).cells, f"{server}#public.people")
        places = {
            "Parquet": (people, folder / "list.parquet"),
            "PostgreSQL": (f"{server}#public.people", f"{server}#public.list"),
        }
        for name, (source, out) in places.items():
            line = (
                "allocate",
                folder / NAMES[0],
                source,
                "--budget",
                4e5,
                "--out",
                out,
                "--overwrite",
            )
            print(f"1M people, {name}: {min(command(*line).seconds for _ in range(2)):.1f} s")
            started = time.perf_counter()
            write_table(read_table(out).cells, out, overwrite=True)
            read_table(source)
            print(
                f"  reading both tables and writing the list: {time.perf_counter() - started:.2f} s"
            )


def quarter(folder: Path, draws: int = 10) -> None:
    """Costs follow a random walk with a trend, and are known a week late."""
    shares, gains, budget = [], [], 39_000
    head = f"""budget = {budget}
        period = {{ start = {_START}, sends = {_WEEKS}, redemption_days = 10 }}
        cap = {{ offers = 2, days = 28 }}"""
    path = write_programme(folder / "quarter.toml", head)
    for draw in range(draws):
        shutil.rmtree(path.with_suffix(".sends"), ignore_errors=True)
        people, rng = customers(10_000, SEED + 100 + draw), np.random.default_rng([SEED, draw])
        drift = np.exp(rng.normal(rng.normal(0, 0.02, 4), 0.04, (_WEEKS, 4)).cumsum(0))
        sent = pd.DataFrame()
        for week in range(_WEEKS):
            day = _START + datetime.timedelta(7 * week)
            known = sent.assign(cost=sent["cost"].where(sent["week"] < week - 1)) if week else ()
            listed = shadowprice.programme(
                path, people, date=day, history=known, out=folder / "list.parquet"
            ).table
            cost = (
                listed["expected_cost"]
                * drift[week, pd.Index(NAMES).get_indexer(listed["campaign"])]
            )
            sent = pd.concat(
                [sent, listed.assign(week=week, cost=cost * rng.gamma(2, 0.5, len(cost)))]
            )
        weekly = pd.crosstab(sent["id"], sent["week"]).T
        assert weekly.to_numpy().max() == 1 and weekly.rolling(4).sum().max().max() <= 2
        shares.append(sent["cost"].sum() / budget)
        worth = campaigns.true_gains(people, sent) @ sent["campaign"].map(
            dict(zip(NAMES, VALUES, strict=True))
        )
        theirs, spent = _one_by_one(folder, people, budget / _WEEKS / 4, drift)
        gains.append((worth / sent["cost"].sum()) / (theirs / spent) - 1)
        print(
            f"spent {shares[-1]:.1%}, one by one {spent / budget:.1%}; gain {gains[-1]:.1%}",
            flush=True,
        )
    print(
        f"per unit spent, the gain is {np.mean(gains):.1%} ({min(gains):.1%} to {max(gains):.1%})"
    )


def _one_by_one(
    folder: Path, people: pd.DataFrame, each: float, drift: np.ndarray
) -> tuple[float, float]:
    """The true worth and cost of equal budgets, with the same caps."""
    given, worth, spent = np.zeros((_WEEKS, len(people)), int), 0.0, 0.0
    runs = [shadowprice.load(folder / name) for name in NAMES]
    for week in range(_WEEKS):
        for place, run in enumerate(runs):
            rows = np.flatnonzero((given[max(0, week - 3) : week].sum(0) < 2) & (given[week] == 0))
            listed = shadowprice.allocate(run, people.iloc[rows], each).table.assign(
                campaign=NAMES[place]
            )
            given[week, rows] += listed["treatment"] != "none"
            listed = listed[listed["treatment"] != "none"]
            worth += VALUES[place] * campaigns.true_gains(people, listed).sum()
            spent += drift[week, place] * listed["treatment"].map(PRICES).sum()
    return worth, spent


def main(folder: Path, studies: str = "bound,speed,memory,warehouse,quarter") -> None:
    if not (folder / NAMES[-1]).exists():
        campaigns.train_runs(folder, 12_000, SEED)
    for study in (bound, speed, memory, warehouse, quarter):
        if study.__name__ in studies:
            study(folder)


if __name__ == "__main__":
    typer.run(main)
