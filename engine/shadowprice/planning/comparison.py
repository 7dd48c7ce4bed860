"""Find which method wins on this data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from statistics import mean

import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.league import rank
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.cluster.connection import connect
from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import read_sources
from shadowprice.data.notices import Notice
from shadowprice.data.own_predictions import read_own_predictions
from shadowprice.data.preparation import prepare_study
from shadowprice.errors import InputError
from shadowprice.options.comparison import EXPLORE, CompareOptions
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.planning.wording import league_sentence
from shadowprice.progress import Progress, Reporter, ignore
from shadowprice.runs.checkpoints import recipe_of
from shadowprice.runs.comparisons import Comparison, FitStore
from shadowprice.uplift.built_log import split_tables
from shadowprice.uplift.fitting import fit_method
from shadowprice.uplift.registry import resolve


def resolve_entries(options: CompareOptions) -> tuple[dict[str, TrainingSettings], list[Notice]]:
    """Each entry's settings. Anything that cannot run is refused here."""
    if options.build_log and options.has_log:
        raise InputError("Give a log (--obs) or build one (--build-log), not both.")
    usual = (options.settings or TrainingSettings()).replace(device=options.device)
    chosen: dict[str, TrainingSettings] = {}
    notices = []
    for entry in (options.reference, *options.methods):
        settings, remarks = resolve(usual.varied(entry), options.has_log or options.build_log)
        if settings not in chosen.values():
            chosen[" ".join(entry.split())] = settings
            notices += remarks
    own = options.predictions
    if len(chosen) + len(own) < 2 or chosen.keys() & own.keys():
        raise InputError(
            f"Give at least one entry besides '{options.reference}', each with its own name."
        )
    if own and options.build_log:
        raise InputError(
            "Your own predictions need the whole experiment, so go without --build-log."
        )
    return chosen, notices


def compare_methods(options: CompareOptions, store: FitStore) -> Comparison:
    chosen, notices = resolve_entries(options)
    roles = ColumnRoles.among(options)
    progress = options.progress
    reference = next(iter(chosen))
    progress(Progress("Reading"))
    experiment, log = read_sources(options.rct, options.obs, roles, options.encoding)
    if options.build_log:
        experiment, log = split_tables(experiment, roles, EXPLORE, 0, progress)
    study = prepare_study(experiment, log, roles)
    _check_budgets(options.budget_per_head, study)
    scores = {
        name: read_own_predictions(read_table(x, options.encoding), experiment, study)
        for name, x in options.predictions.items()
    }

    fits = _fit_all(
        study,
        partial(recipe_of, experiment, log, roles),
        chosen,
        options.seeds,
        store,
        progress,
        options.ray,
    )
    entries = {name: [evidence for evidence, _ in x] for name, x in fits.items()}
    seconds = {name: mean(seconds for _, seconds in x) for name, x in fits.items()}
    for name, values in scores.items():
        theirs = Predictions(*map(torch.tensor, values))
        entries[name] = [replace(x, predictions=theirs) for x in entries[reference]]
        text = f"'{name}' is measured fairly only if its model never saw the rows that it scores."
        notices.append(Notice("warning", text))

    progress(Progress("Comparing"))
    outcome = study.outcome
    origin = None if outcome.lower_is_better else outcome.origin
    league = rank(entries, reference, list(options.budget_per_head), origin)
    notices = list(dict.fromkeys([*study.notices, *study.design.statements, *notices]))
    is_doubtful = any(notice.level == "alarm" for notice in notices)
    return Comparison(
        created=datetime.now(UTC),
        experiment=experiment.name,
        revenue=roles.revenue,
        seeds=options.seeds,
        winner=None if is_doubtful else league.winner,
        explanation=league_sentence(league, is_doubtful),
        league=league,
        training_seconds=seconds,
        notices=notices,
        lower_is_better=outcome.lower_is_better,
        counts_people=roles.counts_people,
    )


def _check_budgets(budgets: Sequence[float], study: Study) -> None:
    costs = arm_means(study.experiment.cost, study.experiment.arm, len(study.offers))
    if not all(costs.min() <= budget <= costs.max() for budget in budgets):
        raise InputError(
            f"Give budgets per customer from {costs.min():,.6g} to {costs.max():,.6g}, the mean "
            "costs of the cheapest and the dearest offer."
        )


def _fit_all(
    study: Study,
    recipe: Callable[[TrainingSettings], str],
    entries: dict[str, TrainingSettings],
    n_seeds: int,
    store: FitStore,
    progress: Reporter,
    ray: str | None,
) -> dict[str, list[tuple[Evidence, float]]]:
    """Each entry's evidence and seconds, by seed. A cluster makes the fits side by side."""
    seeded = {
        name: [x.replace(seed=x.seed + n) for n in range(n_seeds)] for name, x in entries.items()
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


def _fit(study: Study, report: Reporter, settings: TrainingSettings) -> tuple[Evidence, float]:
    fit = fit_method(study, settings, report)
    # A comparison needs no features, and is better off without the customers' details.
    unread = torch.zeros(len(fit.evidence), 1)
    evidence = replace(fit.evidence, features=unread, without_log=None, shut_gates=None)
    return evidence, fit.effort.training_seconds
