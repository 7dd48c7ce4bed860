"""What each piece of the default method earns: python -m benchmarks.ablation"""

from contextlib import nullcontext
from unittest.mock import patch

import pandas as pd
import typer

import shadowprice
from benchmarks.contest import FIRST_SEED, our_regrets, peer_regrets, run_regret, tables
from benchmarks.results import mean_with_margin, run_all
from benchmarks.worlds import FAMILIES, ROLES
from shadowprice.options.training import TrainingSettings

_UPLIFT = "shadowprice.uplift"
WITHOUT = {
    "the Bridge": nullcontext(),
    "sparse corrections": patch(f"{_UPLIFT}.calibration._N_SWEEPS", 0),
    "links": patch(f"{_UPLIFT}.fitting.choose_links", lambda study: ("identity", "identity")),
    "the penalty": patch.multiple(f"{_UPLIFT}.bi_dfcl", _TARGET_PENALTY=0, _TEACHER_PENALTY=0),
    "soft steps": patch("shadowprice.training.towers._N_STEPS", 0),
    "centring": patch(f"{_UPLIFT}.networks._centre", lambda values, log_propensity: values),
}


def regret_without(piece: str, family: str, seed: int) -> float:
    experiment, log, audience = tables(family, seed, 1)
    with WITHOUT[piece]:
        settings = TrainingSettings(gate=0 if piece in ("the Bridge", "centring") else None)
        return run_regret(
            shadowprice.train(experiment, log, **ROLES.keywords(), **settings.keywords()), audience
        )


def main(seeds: int = 1) -> None:
    """Centring is removed with the Bridge, whose gaps and Hessian assume it."""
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
