"""What each piece of the default method earns: python -m benchmarks.ablation"""

import pandas as pd
import typer

import shadowprice
from benchmarks.contest import FIRST_SEED, our_regrets, peer_regrets, run_regret, tables
from benchmarks.results import mean_with_margin, run_all
from benchmarks.worlds import FAMILIES, ROLES
from shadowprice.options.hyperparameters import Hyperparameters

# The settings that remove each piece.
WITHOUT = {
    "the Bridge": {"gate": 0},
    "sparse corrections": {"hyperparameters": Hyperparameters(correction_sweeps=0)},
    "links": {"hyperparameters": Hyperparameters(links=False)},
    "the penalty": {"hyperparameters": Hyperparameters(teacher_penalty=0, target_penalty=0)},
    "soft steps": {"hyperparameters": Hyperparameters(soft_steps=0)},
    "centring": {"gate": 0, "hyperparameters": Hyperparameters(centring=False)},
}


def regret_without(piece: str, family: str, seed: int) -> float:
    experiment, log, audience = tables(family, seed, 1)
    run = shadowprice.train(experiment, log, **ROLES.keywords(), **WITHOUT[piece])
    return run_regret(run, audience)


def main(seeds: int = 1) -> None:
    """Centring is removed together with the Bridge, whose pseudo-labels rely on it."""
    worlds = [(family, FIRST_SEED + n) for family in FAMILIES for n in range(seeds)]
    full = [(*world, 1) for world in worlds]
    peer = pd.DataFrame(run_all(peer_regrets, full)).min(axis="columns")
    ours = pd.DataFrame(run_all(our_regrets, full))
    table = pd.DataFrame({"nothing": ours["ours"], "the log": ours["ours alone"]})
    for piece in WITHOUT:
        table[piece] = run_all(regret_without, [(piece, *world) for world in worlds])
    ratios = table.div(peer, axis="index")
    summary = ratios.groupby([family for family, _ in worlds]).mean().T.round(2)
    summary["mean"] = ratios.mean().round(2)
    summary["change"] = ratios.sub(ratios["nothing"], axis="index").apply(
        mean_with_margin, digits=2
    )
    print("Regret over the peer's, without:", summary.to_string(), sep="\n")


if __name__ == "__main__":
    typer.run(main)
