"""An offline evaluation, as `ope` returns it."""

from dataclasses import dataclass, field

from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.offline_eval.decision import Decision
from shadowprice.offline_eval.estimators import estimates
from shadowprice.reports.cards import evaluation_card
from shadowprice.runs.evaluation_run import EvaluationRun
from shadowprice.viewable import Viewable


@dataclass(frozen=True, repr=False)
class OfflineEvaluation(Viewable, Decision, Summarised):
    """`estimators` has every policy's value by each estimator."""

    explanation: str
    estimators: dict[str, dict[str, float]]
    notices: list[Notice]
    run: EvaluationRun = field(repr=False)

    @classmethod
    def of(cls, run: EvaluationRun) -> "OfflineEvaluation":
        record = run.record
        decision = run.decide()
        by_estimator = {
            name: dict(zip(record.policies, values.tolist(), strict=True))
            for name, values in estimates(run.scores, record.clip).items()
        }
        return cls(
            **vars(decision),
            explanation=evaluation_card("", decision, record.roles.reward).text,
            estimators=by_estimator,
            notices=record.notices,
            run=run,
        )
