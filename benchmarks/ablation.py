"""What each piece of the default method earns: python -m benchmarks.ablation"""

import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import shadowprice
from benchmarks.contest import FIRST_SEED, regrets, run_regret, tables, worlds
from benchmarks.peers import LEARNERS
from benchmarks.results import mean_with_margin, run_all
from benchmarks.worlds import ROLES, draw_people

# The settings that remove each piece.
WITHOUT = {
    "the splines": {"hyperparameters": {"spline_rounds": 0}},
    "the Bridge": {"gate": 0},
    "the hypergradient": {"hyperparameters": {"bridge_learning_rate": 1e-9}},
    "calibration": {"hyperparameters": {"correction_sweeps": 0, "trust_spread": 1e-4}},
    "sparse corrections": {"hyperparameters": {"correction_sweeps": 0}},
    "links": {"hyperparameters": {"links": False}},
    "the penalty": {"hyperparameters": {"teacher_penalty": 0, "target_penalty": 0}},
    "soft steps": {"hyperparameters": {"soft_steps": 0}},
    "plain centring": {"hyperparameters": {"centring": True}},
    "the log's propensities": {"hyperparameters": {"propensity_spread": 1e-6}},
}


def regret_without(piece: str, family: str, seed: int) -> float:
    experiment, log, audience = tables(family, seed, 1)
    run = shadowprice.train(experiment, log, **ROLES.keywords(), **WITHOUT[piece])
    return run_regret(run, audience)


def where_the_log_misleads(seed: int) -> dict[str, float]:
    experiment, log, audience = tables("misleading", seed, 1)
    run, alone = (shadowprice.train(experiment, obs, **ROLES.keywords()) for obs in (log, None))
    is_misled = draw_people("misleading", seed, "audience", len(audience.table))[1].is_misled
    return {
        "default": run_regret(run, audience),
        "shut gates": regret_without("the Bridge", "misleading", seed),
        "no log": run_regret(alone, audience),
        "AUC": roc_auc_score(is_misled, run.gate_table(audience.table)["gate"]),
    }


def main(seeds: int = 1, misleading_seeds: int = 5) -> None:
    chosen = worlds(seeds, seeds)
    full, alone = regrets(chosen, has_log=True), regrets(chosen, has_log=False)
    peer = pd.concat([x[[*LEARNERS]] for x in (full, alone)], axis="columns").min(axis="columns")
    table = pd.DataFrame({"nothing": full["ours"], "the log": alone["ours"]})
    for piece in WITHOUT:
        table[piece] = run_all(regret_without, [(piece, *world[:2]) for world in chosen])
    ratios = table.div(peer, axis="index")
    summary = ratios.groupby("family").mean().T.round(2)
    summary["mean"] = ratios.mean().round(2)
    changes = ratios.sub(ratios["nothing"], axis="index")
    summary["change"] = changes.apply(mean_with_margin, digits=2)
    print("Regret over the best peer's, without:", summary.to_string(), sep="\n")

    cases = [(FIRST_SEED + n,) for n in range(misleading_seeds)]
    table = pd.DataFrame(run_all(where_the_log_misleads, cases))
    print(
        "\nA log that misleads for half:",
        pd.concat([table, table.agg(["mean"])]).round(3),
        sep="\n",
    )


if __name__ == "__main__":
    typer.run(main)
