"""Conversion rates against known truth: python -m benchmarks.conversion

Seeds below 100 are for tuning, and the family `waves` never is.
"""

import numpy as np
import pandas as pd
import typer

import shadowprice
from benchmarks.impression_worlds import FAMILIES, draw_impressions
from benchmarks.peers import boost
from benchmarks.results import run_all
from shadowprice.conversion.simulator import SimulatedImpressions
from shadowprice.options.conversion import METHODS

FIRST_SEED = 100
N_ROWS, N_UNSEEN = 400_000, 100_000
COLUMNS = {"click": "click", "conversion": "conversion"}


def errors(rate: np.ndarray, world: SimulatedImpressions) -> dict[str, float]:
    """On the last rows, which no model saw."""
    ctr, cvr = world.ctr[-N_UNSEEN:], world.cvr[-N_UNSEEN:]
    is_rare = ctr <= np.quantile(ctr, 0.2)
    return {
        "mean over truth": float(rate.mean() / cvr.mean()),
        "RMSE": float(np.sqrt(np.mean((rate - cvr) ** 2))),
        "bias, least clicked": float(rate[is_rare].mean() / cvr[is_rare].mean() - 1),
    }


def against_lightgbm(family: str, seed: int) -> dict[str, float]:
    world = draw_impressions(family, seed, N_ROWS + N_UNSEEN)
    seen, unseen = world.table[:N_ROWS], world.table[N_ROWS:]
    ours = errors(
        shadowprice.predict(shadowprice.cvr(seen, **COLUMNS), unseen)["cvr"].to_numpy(), world
    )
    x = world.table.drop(columns=list(COLUMNS))
    x = x.astype({name: "category" for name in ("segment", "item_id") if name in x})
    clicks = seen.query("click == 1")
    peer = errors(
        boost(x.loc[clicks.index], clicks["conversion"].to_numpy(), "binary").predict(x[N_ROWS:]),
        world,
    )
    return ours | {
        "RMSE over peer": ours["RMSE"] / peer["RMSE"],
        "peer's bias": peer["bias, least clicked"],
    }


def by_method(method: str, hidden: str, regulariser: float, seed: int) -> dict[str, float]:
    """Before calibration, and as served."""
    world = draw_impressions("smooth", seed, N_ROWS // 2 + N_UNSEEN)
    seen, unseen = world.table[: N_ROWS // 2], world.table[N_ROWS // 2 :]
    run = shadowprice.cvr(seen, **COLUMNS, method=method, hidden=hidden, regulariser=regulariser)
    served = errors(shadowprice.predict(run, unseen)["cvr"].to_numpy(), world)
    run.model.calibration[0], run.model.calibration[1] = 1, 0
    raw = errors(shadowprice.predict(run, unseen)["cvr"].to_numpy(), world)
    return {f"raw {name}": raw[name] for name in ("mean over truth", "RMSE")} | served


def main(seeds: int = 2) -> None:
    chosen = range(FIRST_SEED, FIRST_SEED + seeds)
    worlds = [(family, seed) for family in FAMILIES for seed in chosen]
    table = pd.DataFrame(run_all(against_lightgbm, worlds), pd.MultiIndex.from_tuples(worlds))
    print(table.round(3).to_string(), table.abs().mean().round(3).to_string(), sep="\n")
    entries = [(method, hidden, 0.001) for hidden in ("", "x0,x1") for method in METHODS]
    entries += [("dcmt", "", strength) for strength in (0, 0.1, 1)]
    cases = [(*entry, seed) for entry in entries for seed in chosen]
    table = pd.DataFrame(run_all(by_method, cases), pd.MultiIndex.from_tuples(cases))
    print(table.groupby(level=[0, 1, 2], sort=False).mean().round(4).to_string())


if __name__ == "__main__":
    typer.run(main)
