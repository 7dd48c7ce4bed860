"""Run the bi-level stage, and record what the Bridge does for the gate inspector."""

from collections.abc import Callable
from dataclasses import asdict

import torch
from torch import Tensor

from shadowprice.progress import Progress
from shadowprice.training.loop import Task, UpperLevel
from shadowprice.training.schedule import Schedule
from shadowprice.uplift.bilevel.bridges import Bridge, FixedGate, Reweighting
from shadowprice.uplift.bilevel.gates import QUANTILES, GateRecord, Snapshot
from shadowprice.uplift.bilevel.step import BRIDGE_BATCH_SIZE, BiLevel
from shadowprice.uplift.core.context import FitContext, Source
from shadowprice.uplift.core.decision import DecisionLoss
from shadowprice.uplift.core.networks import Network

STAGE = "Bi-level"
_INSPECTED_ROWS = 2_000


def make_bridge(
    context: FitContext, n_members: int, hidden: tuple[int, ...], start: float
) -> Bridge:
    settings, study = context.settings, context.study
    kind = Reweighting if settings.bridge == "reweighting" else Bridge
    if settings.gate is not None:
        kind, start = FixedGate, settings.gate
    return kind(n_members, (study.encoder.width, *hidden), len(study.offers), start).to(
        context.device
    )


def fit_bilevel(
    context: FitContext,
    bilevel: BiLevel,
    log: Source,
    schedule: Schedule,
    penalty: Callable[[], Tensor],
    sets_bias_aside: bool = False,
) -> None:
    """Stop on the value of each member's plan on its own judging rows."""
    judge, target, settings = bilevel.judge, bilevel.target, context.settings
    features = judge.rows.features[judge.pricing_rows]
    snapshots: list[Snapshot] = []

    @torch.no_grad()
    def take_stock(step: int, last_loss: Tensor) -> None:
        scores = target(features).scores
        if sets_bias_aside:
            bilevel.bias.copy_((scores - bilevel.teacher(features).scores).mean(3, keepdim=True))
        judge.reprice(scores - bilevel.bias)
        snapshots.append(_snapshot(bilevel, step, last_loss, scores - bilevel.bias, features))
        live = {**snapshots[-1], "offers": [asdict(offer) for offer in context.study.offers]}
        context.report(Progress(STAGE, snapshot=live))

    def loss(rows: Tensor) -> Tensor:
        return bilevel.loss(log.rows.take(rows), log.masks.train[:, rows]) + penalty()

    def teach_bridge(rows: Tensor) -> None:
        few = rows[:BRIDGE_BATCH_SIZE]
        bilevel.teach_bridge(log.rows.take(few), log.masks.train[:, few])

    def validate(candidate: Network) -> Tensor:
        every = torch.arange(len(judge.rows), device=context.device)
        return -judge.value(
            candidate.score(judge.rows.features) - bilevel.bias, every, bilevel.judged
        )[1]

    upper = UpperLevel(
        state=bilevel.state,
        step=None if isinstance(bilevel.bridge, FixedGate) else teach_bridge,
        every=1 if settings.hypergradient == "explicit" else settings.inner_steps,
        pause=take_stock,
        notes=snapshots,
    )
    schedule = schedule.exactly(settings.epochs)
    context.fit(Task(STAGE, target, loss, validate, len(log.rows), schedule, upper))
    trace = context.traces[STAGE]
    take_stock(trace.steps, torch.tensor(trace.epochs[-1]["loss"]))
    if not isinstance(bilevel.bridge, Reweighting):
        context.gates = _inspect(bilevel, judge, snapshots)


def _snapshot(
    bilevel: BiLevel, step: int, loss: Tensor, scores: Tensor, features: Tensor
) -> Snapshot:
    judge = bilevel.judge
    judging = scores, judge.pricing_rows, bilevel.judged
    figures = {
        **({"prediction_loss": loss} if step else {}),
        "decision_loss": judge.loss(*judging),
        "validation_eom": judge.value(*judging)[0],
        "shadow_price": judge.shadow_prices.quantile(0.5, 1),
        **bilevel.solver,
    }
    gates = bilevel.bridge.gates(features[:_INSPECTED_ROWS]).mean(0)
    spread = gates.quantile(gates.new_tensor(QUANTILES), dim=2).movedim(0, 2)
    return {
        "step": step,
        "gates": spread.tolist(),
        **{k: float(x.mean()) for k, x in figures.items()},
    }


@torch.no_grad()
def _inspect(bilevel: BiLevel, judge: DecisionLoss, snapshots: list[Snapshot]) -> GateRecord:
    rows = judge.rows.spread(_INSPECTED_ROWS)
    features, units = judge.rows.features[rows], judge.rows.units

    def lift(scores: Tensor) -> Tensor:
        revenue = units.restore(units.means(scores).mean(0))[0]
        return (revenue - revenue[:1]).cpu()

    return GateRecord(
        snapshots=snapshots,
        features=features.cpu(),
        gates=bilevel.bridge.gates(features).mean(0).cpu(),
        teacher_lift=lift(bilevel.teacher.score(features)),
        target_lift=lift(bilevel.target.score(features)),
    )
