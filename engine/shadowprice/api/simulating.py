"""Try the bidders in a simulated market."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shadowprice.api.arguments import names_of
from shadowprice.api.loading import FilePath
from shadowprice.bidding.contest import METHODS, hold_contest
from shadowprice.data.files import replacing
from shadowprice.data.notices import require_choice
from shadowprice.errors import InputError
from shadowprice.runs.folders import check_destination
from shadowprice.runs.simulation_run import SimulationRecord, SimulationRun
from shadowprice.training.progress import Progress, Reporter, ignore


def bid_simulate(
    *,
    seed: int = 0,
    users: int = 1_000,
    passes: int = 400,
    methods: Sequence[str] | None = None,
    dump: FilePath | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    progress: Reporter = ignore,
) -> SimulationRun:
    """MSBCB and the chosen baselines, against the exact optimum. By default, all of them."""
    for name, given, most in (
        ("seed", seed + 1, 2**31),
        ("users", users, 10_000),
        ("passes", passes, 100_000),
    ):
        if not 1 <= given <= most:
            raise InputError(f"--{name} is out of range. Give a whole number up to {most:,}.")
    for method in (chosen := names_of(methods) or METHODS):
        require_choice("method", method, METHODS)
    if out:
        check_destination(Path(out), overwrite)
    progress(Progress("Finding the optimum"))
    contest = hold_contest(seed, users, passes, chosen, progress)
    record = SimulationRecord(
        seed=seed,
        n_users=users,
        passes=passes,
        budget=contest.budget,
        optimum=contest.optimum,
        methods=contest.scores,
    )
    run = SimulationRun(record, contest.tables)
    if dump:
        value, cost = contest.options.revenue.numpy(), contest.options.cost.numpy()
        with replacing(Path(dump)) as draft, draft.open("wb") as file:
            np.savez(file, value=value, cost=cost, chosen=contest.chosen.numpy())
    if out:
        run.save(Path(out), overwrite)
    return run
