"""Evaluate candidate policies on a log."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shadowprice.api.arguments import names_of
from shadowprice.api.loading import FilePath
from shadowprice.api.summaries import Summarised
from shadowprice.data.notices import Notice
from shadowprice.data.reading import Source, read_table
from shadowprice.errors import InputError
from shadowprice.offline_eval.blindness import check_sight
from shadowprice.offline_eval.estimators import estimates
from shadowprice.offline_eval.requests import prepare_requests, with_guesses
from shadowprice.offline_eval.routing import Decision
from shadowprice.offline_eval.scores import CLIP, learn_scores
from shadowprice.offline_eval.segments import cold_by_segment
from shadowprice.offline_eval.settings import RequestRoles, Stakes
from shadowprice.offline_eval.wide import lengthen
from shadowprice.reports.cards import evaluation_card
from shadowprice.runs.evaluation_run import EvaluationRecord, EvaluationRun
from shadowprice.runs.folders import check_destination
from shadowprice.runs.records import DataFile
from shadowprice.training.progress import Progress, Reporter, ignore


@dataclass(frozen=True)
class OfflineEvaluation(Decision, Summarised):
    """`estimators` has every policy's value by each estimator."""

    explanation: str
    estimators: dict[str, dict[str, float]]
    notices: list[Notice]
    run: EvaluationRun = field(repr=False)


def ope(
    file: Source,
    *,
    logged: str,
    reward: str,
    request: str | None = None,
    policy: str | None = None,
    choices: Sequence[str] = (),
    items: Source | None = None,
    item: str | None = None,
    user: str | None = None,
    time: str | None = None,
    propensity: str | None = None,
    ignore_propensities: bool = False,
    features: Sequence[str] | None = None,
    tolerance: float = Stakes.tolerance,
    ceiling: float | None = None,
    daily_requests: float | None = None,
    clip: float = CLIP,
    controls: bool = False,
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
) -> OfflineEvaluation:
    """Each candidate's value and overlap, and whether to trust them or to run an A/B test."""
    stakes, chosen = Stakes(tolerance, ceiling, daily_requests), names_of(choices) or ()
    roles = RequestRoles(
        str(logged), reward, request, policy, chosen, user, time, propensity, names_of(features)
    )
    if not clip >= 1:
        raise InputError(f"--clip is {clip}. Give 1 or more.")
    if items is not None and not chosen:
        raise InputError("--items goes with --choices. A long file holds its items' features.")
    if out:
        check_destination(Path(out), overwrite)
    progress(Progress("Reading"))
    table = read_table(file, encoding)
    progress(Progress("Checking"))
    source, roles = DataFile.of(table), with_guesses(table, roles)
    if chosen:
        table, long = lengthen(table, roles, None if items is None else read_table(items), item)
    requests = prepare_requests(table, long if chosen else roles)
    del table
    if ignore_propensities:
        requests = replace(requests, propensity=None)
    scores = learn_scores(requests, clip, controls, seed, device, progress)
    doubted, alarms = check_sight(requests, scores)
    notices = alarms + requests.notices
    if scores.known_weight is not None:
        notices.append(Notice("info", f"The weights are from the logged '{roles.propensity}'."))
    elif requests.propensity is not None:
        text = f"'{roles.propensity}' does not fit the policies' choices, so it is not used."
        notices.append(Notice("warning", text))
    record = EvaluationRecord(
        roles=roles,
        file=source,
        seed=seed,
        clip=clip,
        stakes=stakes,
        policies=requests.policies,
        doubted=doubted,
        days=requests.days,
        notices=notices,
    )
    run = EvaluationRun(record, scores, cold_by_segment(requests, scores))
    decision = run.decide()
    if out:
        run.save(Path(out), overwrite)
    card = evaluation_card("", decision, reward)
    by_estimator = {
        name: dict(zip(record.policies, values.tolist(), strict=True))
        for name, values in estimates(scores, clip).items()
    }
    return OfflineEvaluation(
        **vars(decision), explanation=card.text, estimators=by_estimator, notices=notices, run=run
    )
