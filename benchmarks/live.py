"""Live decisions, on the simulated shop: python -m benchmarks.live FOLDER"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import shadowprice
from benchmarks import traffic
from benchmarks.live_peer import train_peer
from benchmarks.serving import put_load, serving, started
from shadowprice.data.simulator import simulate

ROLES = {"treatment": "offer", "control": "No offer", "revenue": "revenue", "cost": "cost"}
N_PEOPLE, BUDGET = 20_000, 16_000


def _people(n_people: int, seed: int) -> pd.DataFrame:
    return simulate("audience", n_people, seed).table


def in_process(folder: Path, seed: int) -> None:
    people = _people(N_PEOPLE, seed)
    for name in ("with a log", "alone"):
        policy, seconds, given = shadowprice.load_policy(folder / f"{name}.policy"), [], []
        for features in people.to_dict("records"):
            start = time.perf_counter()
            given.append(policy.decide(features).treatment)
            seconds.append(time.perf_counter() - start)
        agreed = (
            shadowprice.allocate(folder / name, people, BUDGET).table["treatment"] == given
        ).mean()
        print(f"{name}: {1_000 * np.median(seconds):.3f} ms; {agreed:.2%} as in the list")


def over_http(folder: Path, seed: int) -> None:
    rows = _people(N_PEOPLE, seed + 1).drop(columns="customer_id").to_dict("records")
    visits = [{"id": id, "features": row} for id, row in enumerate(rows)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        servers = {
            "FastAPI and LightGBM": lambda _: started("-m", "benchmarks.live_peer", folder),
            "Shadowprice": lambda x: serving(
                folder / "with a log.policy", "--ledger", f"{scratch}/{x}"
            ),
        }
        for name, server in servers.items():
            with server("full") as (_, port):
                rate = len(visits) / put_load([port], visits, 32).seconds
            with server("one") as (_, port):
                alone = 3_000 / put_load([port], visits[:3_000], 1).seconds
            with server("half") as (_, port):
                waits = put_load([port], visits, 32, rate / 2).waits
            slow = 1_000 * np.quantile(waits, 0.99)
            print(
                f"{name}: {rate:,.0f} a second ({alone:,.0f} to one client); at half, {slow:.1f} ms"
            )


def pacing(folder: Path, seed: int, draws: int = 5) -> None:
    policy = traffic.changed(shadowprice.load_policy(folder / "with a log.policy"), reserve=1)
    half, found = N_PEOPLE // 2, []
    for draw in range(draws):
        rng, pool = np.random.default_rng([seed, draw]), _people(8 * N_PEOPLE, seed + 10 + draw)
        usual, rest = pool[:N_PEOPLE], pool[N_PEOPLE:]
        is_keen = rest["share_bought_on_sale"] > rest["share_bought_on_sale"].quantile(0.7)
        later = {
            "the same": usual[half:],
            "doubles": rest[:N_PEOPLE],
            "halves": rest[: half // 2],
            "keener people": rest[is_keen][:half],
            "cooler people": rest[~is_keen][:half],
        }
        cases = {}
        for name, after in later.items():
            times = np.sort(np.r_[rng.random(half), 1 + rng.random(len(after))]) / 2
            people = pd.concat([usual[:half], after])
            cases[f"until: {name}"] = traffic.lasting(policy, 1), people, times, half, 0.5
        hours = np.linspace(0, 1, 10**4)
        daily = np.cumsum(1 + 0.9 * np.sin(2 * np.pi * 14 * hours))
        times = np.interp(np.sort(rng.random(N_PEOPLE)), daily / daily[-1], hours)
        cases["until: 14 days and nights"] = traffic.lasting(policy, 14), usual, times, 0, 0
        for name, is_so in (("keener", is_keen), ("cooler", ~is_keen)):
            cases[f"expect: {name} people"] = policy, rest[is_so][:N_PEOPLE], None, 0, 0
        for name, (own, people, times, *before) in cases.items():
            with tempfile.TemporaryDirectory() as scratch:
                given, spent = traffic.play(own, people, times, Path(scratch, "ledger"))
            found.append(
                (name, spent, given["uplift"].sum() / traffic.oracle(own, people, *before))
            )
    table = pd.DataFrame(found, columns=["traffic", "spent", "of the oracle"])
    print(100 * table.groupby("traffic", sort=False).agg(["min", "max"]).round(4))


def main(folder: Path, studies: str = "in_process,over_http,pacing", seed: int = 400) -> None:
    """Seeds below 100 are for tuning."""
    if not (folder / "alone.policy").exists():
        experiment, log = (
            simulate(x, n, seed).table for x, n in (("experiment", 20_000), ("log", 100_000))
        )
        train_peer(experiment, folder)
        for name, obs in (("with a log", log), ("alone", None)):
            run = shadowprice.train(experiment, obs, **ROLES, out=folder / name, overwrite=True)
            shadowprice.policy(run, _people(N_PEOPLE, seed), BUDGET, out=folder / f"{name}.policy")
    for study in (in_process, over_http, pacing):
        if study.__name__ in studies:
            study(folder, seed)


if __name__ == "__main__":
    typer.run(main)
