"""Files larger than memory: python -m benchmarks.scale FOLDER

It needs about 35 GB of disk. The simulated files stay in FOLDER for the next time.
"""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import duckdb
import typer

from benchmarks.measuring import command
from benchmarks.wide import write_wide

N_FEATURES = 50
SEED = 200
ROLES = ("--treatment=offer", "--control=offer 0", "--revenue=revenue", "--cost=cost")


def main(
    folder: Path,
    logged: int = 20_000_000,
    people: int = 50_000_000,
    parts: Annotated[list[int], typer.Option(help="Run at one part in so many.")] = (10, 1),
) -> None:
    def table(source: str, n_rows: int) -> Path:
        return write_wide(folder / f"{source} {n_rows}", source, n_rows, N_FEATURES, SEED)

    for part in parts:
        files = table("experiment", 50_000), table("log", logged // part)
        n_people = people // part
        audience = table("audience", n_people)
        with tempfile.TemporaryDirectory(dir=folder) as out:
            run, plan = Path(out, "run"), Path(out, "plan.parquet")
            cost = command("train", "--rct", files[0], "--obs", files[1], *ROLES, "--out", run)
            print(f"train, {logged // part:,} logged rows: {cost}", flush=True)
            budget = 0.2 * n_people
            cost = command("allocate", run, audience, "--budget", budget, "--out", plan, "--json")
            listed = duckdb.read_parquet(str(plan)).aggregate("count(*), sum(expected_cost)")
            [(n_listed, spend)] = listed.fetchall()
            print(
                f"allocate, {n_people:,} people: {cost}; the list has {n_listed:,} rows and spends "
                f"{spend / budget:.7f} of the budget; {json.loads(cost.output)['verdict']}",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
