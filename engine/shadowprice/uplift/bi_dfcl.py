"""The default method: Bi-DFCL on sparse towers and splines, calibrated by the experiment.

1. The Teacher and its splines learn from the experiment alone.
2. The Target and its splines warm up on the log.
3. The experiment finds for whom the log misleads, and both learn again without those rows.
4. The Target goes on, with the Teacher's pseudo-labels, under gates that the decision loss trains.
5. The experiment decides how far to trust each source, and corrects what all got wrong.

With no log there is no Bridge, and steps 2 to 4 fall away.
"""

import copy
from dataclasses import replace

from shadowprice.allocation.solver.workers import Workers
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.progress import Progress
from shadowprice.uplift.bilevel.bridges import Bridge, trust_in
from shadowprice.uplift.bilevel.regions import Regions
from shadowprice.uplift.bilevel.stage import make_bridge
from shadowprice.uplift.blend import Blend
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, N_MEMBERS
from shadowprice.uplift.overlap import check_overlap
from shadowprice.uplift.splines.fitting import SplineFitter
from shadowprice.uplift.splines.search import Search
from shadowprice.uplift.stages import fit_target, fit_teacher, gated_start, warm_start
from shadowprice.uplift.weighing import Weighing, clusters_of

_GATED_ROUNDS = 1


def fit_bi_dfcl(context: FitContext) -> MethodResult:
    study, constants = context.study, context.constants
    alone = Blend(replace(context.blueprint, n_log_members=0)).to(context.device)
    alone.units = context.units(study.experiment)
    experiment = Rows.of(study.experiment, alone.units, context.device)
    rows = experiment.with_compressed_tails(constants.tail_quantile).weighted(study.weight)
    traces = fit_teacher(context, alone.teacher, rows)
    fitter = SplineFitter(study, context.blueprint, rows, clusters_of(context), constants)
    alone.shares = fitter.shares
    alone.splines, held = fitter.on_experiment(
        context.splits.fold, lambda share: context.report(Progress("Splines", share))
    )
    weighing = Weighing(context, experiment, alone.teacher, held)
    weighing.calibrate(alone)
    if study.log is None:
        alone.distil(study.experiment.features)
        return MethodResult(alone, traces)

    # The log is scaled by its own outcomes, so its units do not matter.
    log = Rows.of(context.log, context.units(context.log), context.device, is_large=True)
    log = log.with_compressed_tails(constants.tail_quantile)
    shut = Blend(context.blueprint).to(context.device)
    shut.units, shut.teacher = alone.units, alone.teacher
    shut.splines, shut.shares = alone.splines, alone.shares
    shut.target, traces = warm_start(context, log, traces)
    notices = check_overlap(shut.target, log)
    context.report(Progress("Splines of the log"))
    masks = context.splits.log(context.splits.n_log_members)
    searches = fitter.on_log(log, masks.train | masks.validate, shut.target)
    shut.target.branch(N_MEMBERS)
    shut.log_splines = fitter.by_pairs(searches)

    model, confirmed = copy.deepcopy(shut), None
    assert model.target and model.bridge
    model.bridge.worth = min(1, len(experiment) / len(log))
    bridge: Bridge = model.bridge
    regions = model.bridge.regions
    if context.settings.gate is None and context.settings.bridge == "gates":
        confirmed = weighing.find_regions(shut, regions)
    else:
        bridge = make_bridge(context, N_MEMBERS, constants.bridge_widths)
    if regions.is_uneven.any():
        model.log_splines = fitter.gathered(_gated_splines(searches, regions, constants))
        traces = gated_start(context, model.target, regions, log, traces)
    context.reseed(N_MEMBERS)
    traces, gates = fit_target(
        context, model.target, model.teacher, bridge, log, experiment, traces
    )
    del log, masks, searches  # Their memory is better spent on calibration.

    weighing.calibrate(model)
    weighing.calibrate(shut, costs=model.cost)
    model.distil(study.experiment.features)
    gates = gates and replace(gates, confirmation=confirmed)
    return MethodResult(model, traces, notices, gates, alone, shut)


def _gated_splines(
    searches: list[Search], regions: Regions, constants: Hyperparameters
) -> list[Search]:
    def gated(fold: int) -> Search:
        search = searches[(2 * fold + fold % 2) % len(searches)]
        if not regions.is_uneven[fold]:
            return search
        search = search.reweighted(lambda features: trust_in(regions(features)[fold]))
        return search.grow(min(constants.spline_rounds, _GATED_ROUNDS))

    return [*Workers().map(gated, range(N_FOLDS))]
