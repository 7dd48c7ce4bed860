"""Run the bi-level stage, and record what the Bridge does for the gate inspector."""

from collections.abc import Callable
from dataclasses import asdict

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import of_rows
from shadowprice.progress import Progress
from shadowprice.training.loop import Task, Traces, UpperLevel
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.uplift.bilevel.bridges import Bridge, FixedGate, Reweighting
from shadowprice.uplift.bilevel.step import BRIDGE_BATCH_SIZE, BiLevel
from shadowprice.uplift.core.context import FitContext, Source
from shadowprice.uplift.core.decision import DecisionLoss
from shadowprice.uplift.core.gates import QUANTILES, GateRecord, Snapshot
from shadowprice.uplift.core.networks import Network

STAGE = "Bi-level"
_INSPECTED_ROWS = 2_000


def make_bridge(context: FitContext, n_members: int, hidden: tuple[int, ...]) -> Bridge:
    settings, study, start = context.settings, context.study, 0.5
    kind = Reweighting if settings.bridge == "reweighting" else Bridge
    if settings.gate is not None:
        kind, start = FixedGate, settings.gate
    widths = (study.encoder.width, *hidden)
    return kind(n_members, widths, len(study.offers), start).to(context.device)


def fit_bilevel(
    context: FitContext,
    bilevel: BiLevel,
    log: Source,
    schedule: Schedule,
    penalty: Callable[[], Tensor],
    earlier: Traces,
    is_calibrated: bool = False,
) -> tuple[Traces, GateRecord | None]:
    """Stop on the value of each member's plan on its own rows of the experiment.

    A Target that `is_calibrated` later has its average bias set aside, and may keep its warm start.
    """
    decision, target = bilevel.decision, bilevel.target
    settings = context.settings
    features = decision.rows.features[decision.pricing_rows]
    snapshots: list[Snapshot] = []

    @torch.no_grad()
    def reprice() -> Tensor:
        scores = target(features).scores
        if is_calibrated:
            bilevel.bias.copy_((scores - bilevel.teacher(features).scores).mean(3, keepdim=True))
        decision.reprice(scores - bilevel.bias)
        return scores - bilevel.bias

    @torch.no_grad()
    def take_snapshot(step: int, last_loss: Tensor) -> None:
        snapshots.append(_snapshot(bilevel, step, last_loss, reprice(), features))
        live = {**snapshots[-1], "offers": [asdict(offer) for offer in context.study.offers]}
        context.report(Progress(STAGE, snapshot=live))

    def loss(rows: Tensor) -> LossTerms:
        mask = of_rows(log.masks.train, rows)
        return bilevel.loss(log.rows.take(rows), mask) | {"penalty": penalty()}

    def update_bridge(rows: Tensor) -> None:
        # A row's curvature is a matrix over the offers.
        few = rows[: min(BRIDGE_BATCH_SIZE, 2**19 // len(context.study.offers) ** 2)]
        bilevel.update_bridge(log.rows.take(few), log.masks.train[:, few])

    def validate(candidate: Network) -> Tensor:
        every = torch.arange(len(decision.rows), device=context.device)
        scores = candidate.score(decision.rows.features) - bilevel.bias
        _, net_value = decision.value(scores, every, bilevel.decision_mask)
        return -net_value

    upper = UpperLevel(
        state=bilevel.state,
        step=None if isinstance(bilevel.bridge, FixedGate) else update_bridge,
        every=1 if settings.hypergradient == "explicit" else settings.inner_steps,
        pause=take_snapshot,
        notes=snapshots,
    )
    schedule = schedule.exactly(settings.epochs)
    reprice()
    task = Task(STAGE, target, loss, validate, len(log.rows), schedule, upper, is_calibrated)
    traces = context.run_stage(task, earlier)
    trace = traces[STAGE]
    take_snapshot(trace.steps, torch.tensor(trace.epochs[-1]["loss"]))
    if isinstance(bilevel.bridge, Reweighting):
        return traces, None
    return traces, _inspect(bilevel, decision, snapshots)


def _snapshot(
    bilevel: BiLevel, step: int, loss: Tensor, scores: Tensor, features: Tensor
) -> Snapshot:
    decision = bilevel.decision
    rows, mask = decision.pricing_rows, bilevel.decision_mask
    figures = {"prediction_loss": loss} if step else {}
    figures |= {
        "decision_loss": decision.loss(scores, rows, mask),
        "validation_eom": decision.value(scores, rows, mask)[0],
        "shadow_price": decision.shadow_prices.quantile(0.5, 1),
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
def _inspect(bilevel: BiLevel, decision: DecisionLoss, snapshots: list[Snapshot]) -> GateRecord:
    rows = decision.rows.spread(_INSPECTED_ROWS)
    features, units = decision.rows.features[rows], decision.rows.units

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
