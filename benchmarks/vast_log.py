"""Does the Bridge shut when the log is vast and clean? python -m benchmarks.vast_log FOLDER

The simulated files stay in FOLDER for the next time.
"""

from pathlib import Path

import typer

import shadowprice
from benchmarks.contest import FIRST_SEED, run_regret
from benchmarks.wide import draw_wide, write_wide
from benchmarks.worlds import N_NUMBERS, ROLES

N_FEATURES = N_NUMBERS + 2


def main(folder: Path, rows: int = 10_000_000, seed: int = FIRST_SEED) -> None:
    log = write_wide(folder / f"log {rows} {seed}", "log", rows, N_FEATURES, seed)
    experiment = draw_wide("experiment", 50_000, N_FEATURES, seed).table
    audience = draw_wide("audience", 50_000, N_FEATURES, seed)
    cases = {"the default": (log, None), "shut gates": (log, 0), "no log": (None, None)}
    for name, (obs, gate) in cases.items():
        run = shadowprice.train(experiment, obs, **ROLES.keywords(), gate=gate)
        print(f"{name}: regret {run_regret(run, audience):.4f}", flush=True)
        if obs:
            print(f"    mean gate {run.gate_table(audience.table)['gate'].mean():.2f}")


if __name__ == "__main__":
    typer.run(main)
