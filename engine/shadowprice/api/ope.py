"""shadowprice.ope"""

from dataclasses import replace

from shadowprice.api.keywords import verb
from shadowprice.data.io.decisions import Decisions
from shadowprice.data.io.reading import read_table
from shadowprice.errors import InputError
from shadowprice.offline_eval.classifier_check import check_classifier
from shadowprice.offline_eval.decision import UNSEEN_SURPRISES
from shadowprice.offline_eval.requests import prepare_requests, with_guesses
from shadowprice.offline_eval.scores import describe_weights, learn_scores
from shadowprice.offline_eval.segments import cold_by_segment
from shadowprice.options.offline_eval import OpeOptions, RequestRoles, Stakes
from shadowprice.planning.live_results import as_requests
from shadowprice.progress import Progress
from shadowprice.reports.offline_evaluation import OfflineEvaluation
from shadowprice.runs.evaluation_run import EvaluationRecord, EvaluationRun
from shadowprice.runs.outputs import run_destination
from shadowprice.runs.records import DataFile


@verb(OpeOptions)
def ope(options: OpeOptions) -> OfflineEvaluation:
    """Value candidate policies on a log, and say whether to trust that or to run an A/B test.

    Returns
    -------
    OfflineEvaluation
        `verdict`, `best`, `candidates` and the rest of `--json`, and the `run`.

    Examples
    --------
    >>> import shadowprice
    >>> found = shadowprice.ope(
    ...     "data_samples/policies.parquet", request="request_id", policy="policy",
    ...     logged="live", reward="click",
    ... )
    >>> [candidate.name for candidate in found.candidates]
    ['better fit', 'cheapest first']
    """
    out = run_destination(options)

    options.progress(Progress("Reading"))
    if decisions := Decisions.at(options.file):
        table, roles = as_requests(decisions, options.candidates)
        roles = roles.replace(features=options.features)
    elif options.logged is None or options.reward is None or options.candidates:
        raise InputError("Give --logged and --reward. Only a ledger takes --candidate instead.")
    else:
        table, roles = read_table(options.file, options.encoding), RequestRoles.among(options)
    items = None if options.items is None else read_table(options.items)
    options.progress(Progress("Checking"))
    file, roles = DataFile.of(table), with_guesses(table, roles)
    requests = prepare_requests(table, roles, items, options.item)
    del table  # Its memory is better spent on training.
    if options.ignore_propensities:
        requests = replace(requests, propensity=None)

    scores = learn_scores(requests, options, options.progress)
    doubted, alarms = check_classifier(requests, scores)
    record = EvaluationRecord(
        roles=roles,
        file=file,
        seed=options.seed,
        clip=options.clip,
        stakes=Stakes.among(options),
        policies=requests.policies,
        doubted=doubted,
        days=requests.days,
        unseen_surprises=UNSEEN_SURPRISES,
        notices=alarms + requests.notices + describe_weights(requests, scores, roles.propensity),
    )
    evaluation = OfflineEvaluation.of(
        EvaluationRun(record, scores, cold_by_segment(requests, scores))
    )
    if out:
        evaluation.run.save(out, options.overwrite)
    return evaluation
