"""Find which method wins on this data."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Unpack

import torch

from shadowprice.allocation.comparison import rank
from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Predictions
from shadowprice.api.arguments import RoleArguments, roles_of
from shadowprice.api.building import EXPLORE, split_tables
from shadowprice.api.training import recipe_of
from shadowprice.cluster.connecting import connect
from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.notices import Notice
from shadowprice.data.own_predictions import read_own_predictions
from shadowprice.data.preparing import prepare_study
from shadowprice.data.reading import Source, read_table
from shadowprice.data.roles import Roles
from shadowprice.data.sources import read_sources
from shadowprice.errors import InputError
from shadowprice.reports.wording import league_sentence
from shadowprice.runs.comparisons import Comparison, FitStore
from shadowprice.training.progress import Progress, Reporter, ignore
from shadowprice.uplift.fitting import fit_method
from shadowprice.uplift.registry import resolve
from shadowprice.uplift.settings import Settings

REFERENCE = "tsm-sl learn-from=experiment"
USUAL_METHODS = ("bi-dfcl", "tsm-sl", "lgbm-x")


@dataclass(frozen=True)
class Contest:
    """Each entry is a method's name, with any options: 'bi-dfcl-ppl hypergradient=explicit'."""

    entries: tuple[str, ...]
    seeds: int = 3
    budgets: tuple[float, ...] = ()
    builds_log: bool = False
    settings: Settings = field(default_factory=Settings)
    reference: str = REFERENCE

    def resolved(self, has_log: bool) -> tuple[dict[str, Settings], list[Notice]]:
        """Each entry's settings. Anything that cannot run is refused here."""
        if not 1 <= self.seeds <= 100:
            raise InputError(f"The number of seeds is {self.seeds}. Give 1 to 100.")
        if self.builds_log and has_log:
            raise InputError("Give a log (--obs) or build one (--build-log), not both.")
        chosen: dict[str, Settings] = {}
        notices = []
        for entry in (self.reference, *self.entries):
            settings, remarks = resolve(self.settings.varied(entry), has_log or self.builds_log)
            if settings not in chosen.values():
                chosen[" ".join(entry.split())] = settings
                notices += remarks
        return chosen, notices


def compare(
    rct: Source,
    obs: Source | None = None,
    *,
    methods: Sequence[str] = USUAL_METHODS,
    seeds: int = Contest.seeds,
    budget_per_head: Sequence[float] = (),
    predictions: Mapping[str, Source] | None = None,
    build_log: bool = False,
    device: str = "auto",
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    progress: Reporter = ignore,
    **columns: Unpack[RoleArguments],
) -> Comparison:
    """Train each method with each seed, and measure all on the same held-out rows.

    With `out`, finished fits are kept in that folder, so that none is made twice.
    """
    contest = Contest(
        tuple(methods), seeds, tuple(budget_per_head), build_log, Settings(device=device)
    )
    folder = None if out is None else Path(out)
    return run_contest(
        rct, obs, roles_of(**columns), contest, predictions or {}, folder, encoding, progress, ray
    )


def run_contest(
    rct: Source,
    obs: Source | None,
    roles: Roles,
    contest: Contest,
    own: Mapping[str, Source],
    out: Path | None,
    encoding: str | None = None,
    progress: Reporter = ignore,
    ray: str | None = None,
) -> Comparison:
    chosen, notices = contest.resolved(obs is not None or bool(roles.source))
    if len(chosen) + len(own) < 2 or chosen.keys() & own.keys():
        raise InputError(
            f"Give at least one entry besides '{contest.reference}', each with its own name."
        )
    if own and contest.builds_log:
        raise InputError(
            "Your own predictions need the whole experiment, so go without --build-log."
        )
    progress(Progress("Reading"))
    experiment, log = read_sources(rct, obs, roles, encoding)
    if contest.builds_log:
        experiment, log = split_tables(experiment, roles, EXPLORE, 0, progress)
    study = prepare_study(experiment, log, roles)
    _check_budgets(contest.budgets, study)
    scores = {
        name: read_own_predictions(read_table(x, encoding), experiment, study)
        for name, x in own.items()
    }

    fits = _fit_all(
        study,
        partial(recipe_of, experiment, log, roles),
        chosen,
        contest.seeds,
        FitStore(out),
        progress,
        ray,
    )
    entries = {name: [evidence for evidence, _ in x] for name, x in fits.items()}
    seconds = {name: mean(seconds for _, seconds in x) for name, x in fits.items()}
    for name, values in scores.items():
        theirs = Predictions(*map(torch.tensor, values))
        entries[name] = [replace(x, predictions=theirs) for x in entries[contest.reference]]
        text = f"'{name}' is measured fairly only if its model never saw the rows that it scores."
        notices.append(Notice("warning", text))

    progress(Progress("Comparing"))
    league = rank(entries, contest.reference, list(contest.budgets))
    is_doubtful = any(notice.level == "alarm" for notice in study.notices)
    comparison = Comparison(
        created=datetime.now(UTC),
        experiment=experiment.name,
        revenue=roles.revenue,
        seeds=contest.seeds,
        winner=None if is_doubtful else league.winner,
        explanation=league_sentence(league, is_doubtful),
        league=league,
        training_seconds=seconds,
        notices=[*study.notices, *notices],
    )
    if out:
        comparison.save(out)
    return comparison


def _check_budgets(budgets: tuple[float, ...], study: Study) -> None:
    costs = arm_means(study.experiment.cost, study.experiment.arm, len(study.offers))
    if not all(costs.min() <= budget <= costs.max() for budget in budgets):
        raise InputError(
            f"Give budgets a head from {costs.min():,.6g} to {costs.max():,.6g}, the mean costs "
            "of the cheapest and the dearest offer."
        )


def _fit_all(
    study: Study,
    recipe: Callable[[Settings], str],
    entries: dict[str, Settings],
    n_seeds: int,
    store: FitStore,
    progress: Reporter,
    ray: str | None,
) -> dict[str, list[tuple[Evidence, float]]]:
    """Each entry's evidence and seconds, by seed. A cluster makes the fits side by side."""
    seeded = {
        name: [replace(x, seed=x.seed + n) for n in range(n_seeds)] for name, x in entries.items()
    }
    names = {settings: name for name, each in seeded.items() for settings in each}
    fits = {settings: fit for settings in names if (fit := store.read(recipe(settings)))}
    missing = [settings for settings in names if settings not in fits]

    def report(step: Progress) -> None:
        name = next(names[settings] for settings in missing if settings not in fits)
        stage = f"Fit {len(fits) + 1} of {len(names)}: {name}"
        progress(replace(step, stage=stage, snapshot=None))

    if ray:
        workers = connect(ray, gpus_a_task=int(any(x.device == "cuda" for x in missing)))
        made = workers.map(partial(_fit, study, ignore), missing)
    else:
        made = map(partial(_fit, study, report), missing)
    for settings in missing:
        report(Progress("Fitting"))
        fits[settings] = next(made)
        store.write(recipe(settings), *fits[settings])
    return {name: [fits[settings] for settings in each] for name, each in seeded.items()}


def _fit(study: Study, report: Reporter, settings: Settings) -> tuple[Evidence, float]:
    fit = fit_method(study, settings, report)
    # A comparison needs no features, and is better off without the customers' details.
    evidence = replace(fit.evidence, features=torch.zeros(len(fit.evidence), 1), without_log=None)
    return evidence, fit.effort.training_seconds
