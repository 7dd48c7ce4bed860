"""The Bi-DFCL paper's studies: python -m benchmarks.paper [--hillstrom FILE] [--criteo FILE]

Each figure is revenue at equal spend, over that of `tsm-sl` on the experiment: true revenue in the
simulated worlds, and the EOM of unseen rows in real data. A draw is one world, or one random split.
Beside it is its lead over `bi-dfcl-ppl`, paired by draw, which tells the variants apart.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

import shadowprice
from benchmarks import hillstrom as emails
from benchmarks.contest import FIRST_SEED
from benchmarks.results import mean_with_margin, run_all
from benchmarks.truth import earned_at
from benchmarks.worlds import FAMILIES, ROLES, draw_world
from shadowprice.allocation.evaluation.metrics import aucc
from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.data.table import Table
from shadowprice.options.comparison import EXPLORE, REFERENCE
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.planning.audience import Audience
from shadowprice.progress import ignore
from shadowprice.uplift.built_log import split_tables
from shadowprice.uplift.registry import METHODS

BUDGET_SHARES = (0.1, 0.2, 0.35, 0.5)
REAL_ROLES = {
    "hillstrom": ColumnRoles(
        treatment="segment", control=emails.CONTROL, revenue="visit", arm_cost=emails.PRICES
    ),
    "criteo": ColumnRoles(
        treatment="treatment",
        control="0",
        revenue="conversion",
        cost="visit",
        features=tuple(f"f{i}" for i in range(12)),
    ),
}
# By default these two price the cost, where the paper rewards revenue alone.
AS_PUBLISHED = ("bi-dfcl-ppl reward=published", "bi-dfcl-pifd reward=published")
# Each row of a study is an entry, and the share of the training experiment that it gets.
STUDIES = {
    "Main table": [
        (entry, 1)
        for entry in (*METHODS, *AS_PUBLISHED, "tsm-sl learn-from=log", "tsm-cf learn-from=log")
    ],
    "Ablation": [
        (entry, 1)
        for entry in (
            "dfcl-ppl",
            "bi-dfcl-ppl bridge=reweighting hypergradient=explicit",
            "bi-dfcl-ppl hypergradient=explicit",
            "bi-dfcl-ppl",
            "bi-dfcl-ppl hypergradient=last-layer",
            "bi-dfcl-ppl reward=published",
            "bi-dfcl-ppl gate=0.5",
        )
    ],
    "Experiment size": [("bi-dfcl-ppl", share) for share in (0.1, 0.5, 1)],
    "k and CG steps": [
        (f"bi-dfcl-ppl {options}".strip(), 1)
        for options in (
            "inner-steps=1 cg-steps=10",
            "cg-steps=10",
            "",
            "cg-steps=100",
            "inner-steps=10",
        )
    ],
}
BY_BUDGET = ("bi-dfcl", "bi-dfcl-ppl", "bi-dfcl-pifd", "dfcl-ppl", "ltd-dr", "tsm-sl")


@dataclass(frozen=True)
class Draw:
    """`revenue` and `cost` are the test rows' truth, or their inverse-weighted outcomes."""

    experiment: Table
    log: Table
    roles: ColumnRoles
    test: Table
    revenue: np.ndarray
    cost: np.ndarray
    arm: np.ndarray | None = None


@lru_cache(maxsize=1)
def load_draw(name: str, seed: int, file: str) -> Draw:
    if name in FAMILIES:
        sizes = {"experiment": 4_000, "log": 30_000, "audience": 10_000}
        drawn = [draw_world(name, seed, *size) for size in sizes.items()]
        experiment, log, test = (read_table(x.table) for x in drawn)
        return Draw(experiment, log, ROLES, test, drawn[-1].revenue, drawn[-1].cost)
    roles = REAL_ROLES[name]
    kept, log = split_tables(read_table(file), roles, EXPLORE, seed, ignore)
    # As in the paper, 15% of all rows train and validate, and 30% test.
    order = np.random.default_rng(seed).permutation(kept.n_rows)
    experiment, test = (kept.part(name, rows) for rows in np.split(order, [kept.n_rows // 3]))
    study = prepare_study(test, None, roles)
    rows = study.experiment
    weight = (rows.arm[:, None] == np.arange(len(study.offers))) / study.probability[:, None]
    return Draw(
        experiment,
        log,
        roles,
        test,
        weight * rows.revenue[:, None],
        weight * rows.cost[:, None],
        rows.arm,
    )


def paper_figures(name: str, seed: int, file: str, entry: str, share: float) -> dict[str, float]:
    draw = load_draw(name, seed, file)
    experiment = draw.experiment.part(name, np.arange(round(share * draw.experiment.n_rows)))
    run = shadowprice.train(
        experiment,
        draw.log,
        **draw.roles.keywords(),
        **TrainingSettings(seed=seed).varied(entry).keywords(),
    )
    predictions = Audience.of_table(run, draw.test).predictions
    cheapest, dearest = np.quantile(draw.cost.sum(0), [0, 1])
    budgets = cheapest + (dearest - cheapest) * np.array(BUDGET_SHARES)
    earned = earned_at(budgets, predictions, draw.revenue, draw.cost)
    figures = dict(zip(map(str, BUDGET_SHARES), earned.tolist(), strict=True))
    if draw.arm is not None and draw.cost.shape[1] == 2:
        lift, price = (x[:, 1] - x[:, 0] for x in (predictions.revenue, predictions.cost))
        outcomes = (torch.tensor(x.sum(1)) for x in (draw.revenue, draw.cost))
        figures["aucc"] = aucc(lift / price.clamp(1e-6), torch.tensor(draw.arm == 1), *outcomes)
    return figures | {"seconds": run.record.effort.training_seconds}


def report(title: str, draws: list[tuple[str, int, str]]) -> None:
    rows = list(
        dict.fromkeys([(REFERENCE, 1), *(row for study in STUDIES.values() for row in study)])
    )
    cases = [(*draw, *row) for draw in draws for row in rows]
    index = pd.MultiIndex.from_tuples([(str(case[:2]), *case[3:]) for case in cases])
    table = pd.DataFrame(run_all(paper_figures, cases), index).sort_index()
    budgets = list(map(str, BUDGET_SHARES))

    def of(entry: str, share: float) -> pd.DataFrame:
        return table.xs((entry, share), level=(1, 2))

    def relative(entry: str, share: float, columns: list[str]) -> pd.Series:
        return (of(entry, share)[columns] / of(REFERENCE, 1)[columns]).mean(axis=1)

    for study, entries in STUDIES.items():
        print(f"\n{title}, {len(draws)} draws: {study}")
        for entry, share in entries:
            area = f"  AUCC {mean_with_margin(of(entry, share)['aucc'])}" if "aucc" in table else ""
            seconds = of(entry, share)["seconds"].mean()
            earned = relative(entry, share, budgets)
            lead = earned - relative("bi-dfcl-ppl", 1, budgets)
            figures = f"{mean_with_margin(earned)}  lead {mean_with_margin(lead)}"
            print(f"{entry:<56}{share:>5.0%}  {figures}{area}{seconds:6.0f} s")
    print(f"\n{title}: budgets of {BUDGET_SHARES} of the dearest offer for all")
    for entry in BY_BUDGET:
        earned = (mean_with_margin(relative(entry, 1, [budget])) for budget in budgets)
        print(f"{entry:<16}", *earned, sep="   ")


def main(
    hillstrom: Path | None = None,
    criteo: Path | None = None,
    families: str = "doses,segments,rules",
    worlds: int = 3,
    splits: int = 3,
) -> None:
    """`worlds` of each simulated family, and `splits` of each real file."""
    if worlds:
        report(
            "Simulated",
            [(x, FIRST_SEED + n, "") for x in families.split(",") for n in range(worlds)],
        )
    for name, file in (("hillstrom", hillstrom), ("criteo", criteo)):
        if file:
            report(name.title(), [(name, FIRST_SEED + n, str(file)) for n in range(splits)])


if __name__ == "__main__":
    typer.run(main)
