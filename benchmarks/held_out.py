"""Real experiments, judged on held-out rows: python -m benchmarks.held_out

Every split holds the same rows, so nothing is ever tuned on these outcomes.
"""

import numpy as np
import pandas as pd
import typer

import shadowprice
from benchmarks.contest import FIRST_SEED
from benchmarks.peers import LEARNERS, fit_peer
from benchmarks.public_data import PUBLIC, covariates, read_public
from benchmarks.results import run_all
from benchmarks.worlds import ROLES
from shadowprice.data.io.reading import read_table
from shadowprice.planning.audience import Audience

TASKS = {
    "insurance": "PURCHASE",
    "starbucks": "purchase",
    "hillstrom visits": "visit",
    "hillstrom spend": "spend",
    "charity": "out_gavedum",
    "schools": "outcome.test.score",
}
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)
_HELD_SHARE = 0.4


def split(task: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every offer costs 1. A school is held out whole."""
    name = task.split()[0]
    public, raw = PUBLIC[name], read_public(name)
    others = sorted(set(raw[public.treatment]) - {public.control})
    arm = raw[public.treatment].map({x: place for place, x in enumerate([public.control, *others])})
    offer = "offer " + arm.astype(str)
    table = covariates(name).assign(offer=offer, revenue=raw[TASKS[task]], cost=1.0 * (arm > 0))
    unit = raw["school"].factorize()[0] if "school" in raw else np.arange(len(raw))
    is_held = np.random.default_rng(seed).random(len(raw))[unit] < _HELD_SHARE
    return table[~is_held], table[is_held]


def gain(revenue: np.ndarray, held: pd.DataFrame) -> float:
    """Over a random list of the same length, in the outcome's standard deviations for 1,000 people.

    The list gives each person their best offer, and is cut at each of `SHARES`.
    """
    lift, arm = revenue[:, 1:] - revenue[:, :1], np.unique(held["offer"], return_inverse=True)[1]
    outcome = (held["revenue"] - held["revenue"].mean()).to_numpy() / held["revenue"].std()
    value = np.eye(arm.max() + 1)[arm] * (outcome / (np.bincount(arm) / len(arm))[arm])[:, None]
    effects = value[:, 1:] - value[:, :1]
    earned = effects[np.arange(len(arm)), lift.argmax(1)] - effects.mean()
    order = np.lexsort([np.random.default_rng(0).random(len(arm)), -lift.max(1)])
    totals = earned[order].cumsum()[(np.array(SHARES) * len(arm)).astype(int)]
    return float(1_000 * totals.mean() / len(arm))


def peer_gains(task: str, seed: int) -> dict[str, float]:
    seen, held = split(task, seed)
    return {name: gain(fit_peer(x, seen)(held)[0], held) for name, x in LEARNERS.items()}


def our_gain(task: str, seed: int) -> float:
    seen, held = split(task, seed)
    features = [x for x in seen if x not in ("offer", "revenue", "cost")]
    cluster = read_public("schools")["school"] if task == "schools" else None
    roles = ROLES.replace(features=features, cluster=None if cluster is None else "school")
    run = shadowprice.train(seen.assign(school=cluster), **roles.keywords())
    revenue = Audience.of_table(run, read_table(held[features])).predictions.revenue
    return gain(revenue.numpy(), held)


def main(splits: int = 5) -> None:
    cases = [(task, FIRST_SEED + n) for n in range(splits) for task in TASKS]
    index = pd.MultiIndex.from_tuples(cases, names=["task", "split"])
    peers = pd.DataFrame(run_all(peer_gains, cases), index)
    ours = pd.Series(run_all(our_gain, cases), index)
    means = peers.assign(ours=ours).groupby("task").mean()
    print(pd.concat([means, means.agg(["mean"])]).round(1).to_string())
    lead = peers.rsub(ours, axis="index").groupby("task")
    # Splits share rows, so their spread is widened as by Nadeau and Bengio (2003).
    error = lead.std() * (1 / splits + _HELD_SHARE / (1 - _HELD_SHARE)) ** 0.5
    print("\nOur lead, in standard errors:", (lead.mean() / error).round(1).to_string(), sep="\n")


if __name__ == "__main__":
    typer.run(main)
