"""Train a run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

import pyarrow as pa

from shadowprice.api.arguments import RoleArguments, roles_of
from shadowprice.cluster.connecting import connect
from shadowprice.data.notices import Notice
from shadowprice.data.preparing import prepare_study
from shadowprice.data.reading import Source
from shadowprice.data.roles import Roles
from shadowprice.data.sources import read_sources
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.runs.checkpoints import CheckpointFile
from shadowprice.runs.folders import check_destination
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import Run
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.progress import Progress, Reporter, ignore
from shadowprice.uplift.fitting import fit_method
from shadowprice.uplift.registry import METHODS, resolve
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
    ray: str | None = None,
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
    return train_run(rct, obs, roles, settings, destination, overwrite, encoding, progress, ray)


def train_run(
    rct: Source,
    obs: Source | None,
    roles: Roles,
    settings: Settings,
    out: Path | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
    ray: str | None = None,
) -> Run:
    """A fit that was stopped on its way to `out` goes on from its last checkpoint."""
    resolved, _ = resolve(settings, obs is not None or bool(roles.source))
    if ray and METHODS[settings.method].is_trees:
        raise InputError(f"The method '{settings.method}' trains on one machine. Go without --ray.")
    if out:
        check_destination(out, overwrite)
    progress(Progress("Reading"))
    experiment, log = read_sources(rct, obs, roles, encoding)
    progress(Progress("Checking"))
    study = prepare_study(experiment, log, roles)
    file = out and CheckpointFile(out, recipe_of(experiment, log, roles, resolved))
    saved, keep = (file.read(), file.write) if file else (None, None)
    log_file = DataFile.of(log) if log else None
    del log  # Its memory is better spent on training.
    pa.default_memory_pool().release_unused()
    if saved:
        text = "Training went on from the checkpoint of an earlier try."
        study = replace(study, notices=(*study.notices, Notice("info", text)))
    if ray:
        progress(Progress("Joining the cluster"))
        connect(ray)
        from shadowprice.cluster.training import fit_together

        fit = fit_together(study, resolved, progress, saved, keep)
    else:
        fit = fit_method(study, settings, progress, Checkpoint(saved, keep))
    run = Run.of(fit, study, experiment, log_file)
    if file:
        progress(Progress("Saving"))
        run.save(file.run, overwrite)
        file.remove()
    return run


def recipe_of(experiment: Table, log: Table | None, roles: Roles, settings: Settings) -> str:
    """All that a fit depends on."""
    data = version("shadowprice"), experiment.fingerprint, log and log.fingerprint, roles
    return repr((data, settings))
