"""Train a run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from shadowprice.data.preparing import prepare_study
from shadowprice.data.reading import Source, read_table
from shadowprice.data.roles import Roles
from shadowprice.runs.folders import check_destination
from shadowprice.runs.uplift_run import Run
from shadowprice.training.progress import Progress, Reporter, ignore
from shadowprice.uplift.methods import check_settings, fit_method
from shadowprice.uplift.settings import Settings


def train(
    rct: Source,
    obs: Source | None = None,
    *,
    treatment: str,
    control: str | float,
    revenue: str,
    cost: str | None = None,
    arm_cost: Mapping[str, float] | None = None,
    redeemed: str | None = None,
    id: str | None = None,
    time: str | None = None,
    features: Sequence[str] | None = None,
    propensity: str | None = None,
    arm_share: Mapping[str, float] | None = None,
    method: str = Settings.method,
    hypergradient: str = Settings.hypergradient,
    train_budget: Sequence[float] = Settings.budgets,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
) -> Run:
    """Learn from an experiment `rct` and, if given, a log `obs`; each a path or a data frame.

    The arguments are the options of `shadowprice train`. The run is saved if `out` is given.
    """
    roles = Roles(
        treatment=treatment,
        control=str(control),
        revenue=revenue,
        cost=cost,
        arm_costs={str(label): float(price) for label, price in (arm_cost or {}).items()},
        redeemed=redeemed,
        id=id,
        time=time,
        propensity=propensity,
        arm_shares={str(label): float(share) for label, share in (arm_share or {}).items()},
        features=None if features is None else tuple(features),
    )
    settings = Settings(method, seed, device, epochs, tuple(sorted(train_budget)), hypergradient)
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
    check_settings(settings)
    if out:
        check_destination(out, overwrite)
    progress(Progress("Reading"))
    experiment = read_table(rct, encoding)
    log = None if obs is None else read_table(obs, encoding)
    progress(Progress("Checking"))
    study = prepare_study(experiment, log, roles)
    run = Run.of(fit_method(study, settings, progress), study, settings, experiment, log)
    if out:
        progress(Progress("Saving"))
        run.save(out, overwrite)
    return run
