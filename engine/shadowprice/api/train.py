"""shadowprice.train"""

import pyarrow as pa

from shadowprice.api.keywords import verb
from shadowprice.cluster.connection import fit_on
from shadowprice.data.io.sources import read_sources
from shadowprice.data.preparation import prepare_log, prepare_study
from shadowprice.errors import InputError
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings, TrainOptions
from shadowprice.planning.rounds import (
    PreviousRound,
    comparison_sentence,
    continuing,
    require_experiments,
    with_sources,
)
from shadowprice.progress import Progress
from shadowprice.runs.checkpoints import CheckpointFile, recipe_of
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import run_destination
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.provisional import with_propensities
from shadowprice.uplift.registry import resolve


@verb(TrainOptions)
def train(options: TrainOptions) -> UpliftRun:
    """Learn who responds to which offer, from an experiment and an optional log.

    A log alone gives a provisional run, which claims no interval and never advises shipping.
    A fit that was stopped on its way to `out` goes on from its last checkpoint. With `previous`,
    the run is compared with that one, in `record.comparison`, and never replaces a better one.

    Returns
    -------
    UpliftRun
        The model, with the evidence that its plans are measured on.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> run.record.labels[0]
    'No offer'
    """
    previous = load_as(UpliftRun, options.previous) if options.previous else None
    if previous:
        options = continuing(previous.record, options)
    roles = ColumnRoles.among(options)
    settings, _ = resolve(TrainingSettings.among(options), options.has_log, bool(options.ray))
    out = run_destination(options)

    options.progress(Progress("Reading"))
    obs = None if options.is_provisional else options.obs
    experiment, log = read_sources(options.main_sources, obs, roles, options.encoding)
    options.progress(Progress("Checking"))
    if previous:
        require_experiments(previous.record, experiment)
    if options.is_provisional:
        study = with_propensities(prepare_log(experiment, roles))
    else:
        study = prepare_study(experiment, log, roles)
    last_round = previous and PreviousRound.of(previous, study, experiment, log)
    checkpoint = out and CheckpointFile(out, recipe_of(experiment, log, roles, settings))
    log_file = DataFile.of(log) if log else None
    log_files = [DataFile(**x._asdict()) for x in log.files] if log else []
    del log  # Its memory is better spent on training.
    pa.default_memory_pool().release_unused()

    saved, keep = (checkpoint.read(), checkpoint.write) if checkpoint else (None, None)
    fit = fit_on(options.ray, study, settings, options.progress, saved, keep)
    run = with_sources(UpliftRun.of(fit, study, experiment, log_file), options, log_files)
    if last_round:
        run = last_round.compared_with(run)
    if checkpoint:
        if (found := run.record.comparison) and found.bars_replacing(checkpoint.run):
            checkpoint.remove()
            raise InputError(
                f"{comparison_sentence(run.record)} So {checkpoint.run} is kept. To save the new "
                "run, choose another --out."
            )
        options.progress(Progress("Saving"))
        run.save(checkpoint.run, options.overwrite)
        checkpoint.remove()
    return run
