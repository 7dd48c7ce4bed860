"""Train a run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from shadowprice.api.arguments import RoleArguments, roles_of
from shadowprice.data.preparing import prepare_study
from shadowprice.data.reading import Source
from shadowprice.data.roles import Roles
from shadowprice.data.sources import read_sources
from shadowprice.runs.folders import check_destination
from shadowprice.runs.uplift_run import Run
from shadowprice.training.progress import Progress, Reporter, ignore
from shadowprice.uplift.fitting import fit_method
from shadowprice.uplift.registry import resolve
from shadowprice.uplift.settings import Settings


def train(
    rct: Source,
    obs: Source | None = None,
    *,
    method: str = Settings.method,
    learn_from: str | None = None,
    hypergradient: str | None = None,
    reward: str = Settings.reward,
    bridge: str = Settings.bridge,
    gate: float | None = None,
    temperature: float | None = None,
    inner_steps: int = Settings.inner_steps,
    cg_steps: int = Settings.cg_steps,
    train_budget: Sequence[float] = Settings.budgets,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
    **columns: Unpack[RoleArguments],
) -> Run:
    """Learn from an experiment `rct` and, if given, a log `obs`; each a path or a data frame.

    The arguments are the options of `shadowprice train`. The run is saved if `out` is given.
    """
    roles = roles_of(**columns)
    settings = Settings(
        method=method,
        seed=seed,
        device=device,
        epochs=epochs,
        budgets=tuple(sorted(train_budget)),
        learn_from=learn_from,
        hypergradient=hypergradient,
        reward=reward,
        bridge=bridge,
        gate=gate,
        temperature=temperature,
        inner_steps=inner_steps,
        cg_steps=cg_steps,
    )
    destination = None if out is None else Path(out)
    return train_run(rct, obs, roles, settings, destination, overwrite, encoding, progress)


def train_run(
    rct: Source,
    obs: Source | None,
    roles: Roles,
    settings: Settings,
    out: Path | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
) -> Run:
    resolve(settings, obs is not None or bool(roles.source))
    if out:
        check_destination(out, overwrite)
    progress(Progress("Reading"))
    experiment, log = read_sources(rct, obs, roles, encoding)
    progress(Progress("Checking"))
    study = prepare_study(experiment, log, roles)
    run = Run.of(fit_method(study, settings, progress), study, experiment, log)
    if out:
        progress(Progress("Saving"))
        run.save(out, overwrite)
    return run
