"""Methods at their defaults against no targeting: python -m benchmarks.baselines [METHOD ...]

The world has 80,000 mildly confounded logged rows and 40,000 experiment rows. Each method is one
whole `train` command on one thread, with another beside it, so the times are upper bounds.
"""

import sys
import tempfile
from pathlib import Path

import shadowprice
from benchmarks.contest import FIRST_SEED, run_regret
from benchmarks.measuring import command
from benchmarks.results import run_all
from benchmarks.scale import ROLES
from benchmarks.truth import untargeted_regret
from benchmarks.worlds import draw_world
from shadowprice.data.io.writing import write_table
from shadowprice.uplift.registry import METHODS

WORLD = "doses", FIRST_SEED


def at_defaults(method: str) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        rct, obs, run = (Path(name) / part for part in ("rct.parquet", "obs.parquet", "run"))
        write_table(draw_world(*WORLD, "experiment", 40_000).table, rct)
        write_table(draw_world(*WORLD, "log", 80_000).table, obs)
        options = ("--rct", rct, "--obs", obs, *ROLES, "--method", method)
        cost = command("train", *options, "--out", run)
        lost = run_regret(shadowprice.load(run), draw_world(*WORLD, "audience", 20_000))
        return [lost, cost.seconds, cost.gigabytes]


if __name__ == "__main__":
    print(
        f"{'untargeted':<14}regret {untargeted_regret(draw_world(*WORLD, 'audience', 20_000)):.3f}"
    )
    methods = sys.argv[1:] or METHODS
    for method, figures in zip(methods, run_all(at_defaults, zip(methods)), strict=True):
        print("{:<14}regret {:.3f}{:6.0f} s{:6.2f} GB".format(method, *figures))
