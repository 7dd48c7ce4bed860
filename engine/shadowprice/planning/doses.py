"""A run on doses, seen at the amounts that a plan may use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.data.dataset import Offer
from shadowprice.data.doses import MAX_DOSES, amounts_of, interpolated_prices
from shadowprice.errors import InputError, quoted
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.response import amounts_among


def at_doses(run: UpliftRun, doses: Sequence[str]) -> UpliftRun:
    """The control is always among them. With no `doses`, the run keeps its tested amounts."""
    if not doses:
        return run
    if (tested := amounts_among(run.offers)) is None or not run.predicts_revenue:
        raise InputError("--doses needs a run that was trained with --dose, and predicts revenue.")
    if len(doses) > MAX_DOSES:
        raise InputError(f"Give at most {MAX_DOSES} amounts (--doses).")
    if any("%" in x for x in doses) and not any("%" in x for x in run.labels):
        raise InputError(f"Write --doses as the experiment did: {quoted(run.labels)}.")
    labels = dict(zip(amounts_of(doses).tolist(), doses, strict=True))
    if beyond := [x for y, x in labels.items() if not tested.min() <= y <= tested.max()]:
        ends = [run.labels[place] for place in (tested.argmin(), tested.argmax())]
        raise InputError(
            f"The experiment tested amounts from {ends[0]} to {ends[1]}, and says nothing of "
            f"{quoted(beyond)}. Keep --doses within that range."
        )
    if not (amounts := sorted(labels.keys() - {tested[0]})):
        raise InputError("Give an amount beside the control (--doses).")
    offers = (run.offers[0], *(_offer(run.offers, tested, x, labels[x]) for x in amounts))
    model = _AtDoses(run.model, offers)
    record = run.record.model_copy(update={"blueprint": model.blueprint})
    evidence = _evidence(run.evidence, model, tested) if run.has_rows else None
    return replace(run, record=record, model=model, held_evidence=evidence, gates=None)


def tested_offers(run: UpliftRun) -> tuple[Offer, ...]:
    return run.model.tested.blueprint.offers if isinstance(run.model, _AtDoses) else run.offers


def spread_prices(run: UpliftRun, given: Mapping[str, float]) -> Mapping[str, float]:
    """New prices of some amounts, and of all those whose prices are interpolated from them."""
    known = {**run.roles.arm_cost}
    if run.roles.cost:
        known = {x.label: x.price for x in tested_offers(run) if x.price is not None}
    if not given or (run.roles.cost and len(known) < len(tested_offers(run))):
        return given
    prices = interpolated_prices({**known, **given}, run.labels)
    return {
        offer.label: price
        for offer, price in zip(run.offers, prices.tolist(), strict=True)
        if price != (offer.price_if_redeemed or offer.price) or run.roles.counts_people
    }


class _AtDoses(UpliftModel):
    def __init__(self, tested: UpliftModel, offers: tuple[Offer, ...]) -> None:
        super().__init__(replace(tested.blueprint, offers=offers))
        self.tested = tested

    def predict(self, features: np.ndarray) -> Predictions:
        return self.between(self.tested.predict(features))

    def between(self, predictions: Predictions) -> Predictions:
        """Along curves that overshoot neither neighbour."""
        from scipy.interpolate import PchipInterpolator

        known, wanted = (
            np.array([x.amount for x in y.blueprint.offers]) for y in (self.tested, self)
        )
        order = known.argsort()
        revenue, cost = (
            PchipInterpolator(known[order], x.numpy()[:, order], axis=1)(wanted)
            for x in (predictions.revenue, predictions.cost)
        )
        for arm, offer in enumerate(self.blueprint.offers):
            if offer.price is not None:
                cost[:, arm] = offer.price
        return Predictions(
            torch.tensor(revenue).float().contiguous(), torch.tensor(cost).contiguous()
        )


def _offer(offers: Sequence[Offer], tested: np.ndarray, amount: float, label: str) -> Offer:
    if amount in tested:
        return offers[tested.tolist().index(amount)]
    below = max((x for x in offers if (x.amount or 0) < amount), key=lambda x: x.amount or 0)
    above = min((x for x in offers if (x.amount or 0) > amount), key=lambda x: x.amount or 0)

    def between(low: float | None, high: float | None) -> float | None:
        if low is None or high is None:
            return None
        return float(np.interp(amount, [below.amount or 0, above.amount or 0], [low, high]))

    price = between(below.price, above.price)
    if_redeemed = None
    if price is None:
        if_redeemed = between(*(x.price_if_redeemed or x.price for x in (below, above)))
    stored_as = None if below.stored_as is None else int(amount) if amount % 1 == 0 else amount
    return Offer(label, price, if_redeemed, stored_as, amount)


def _evidence(evidence: Evidence, model: _AtDoses, tested: np.ndarray) -> Evidence:
    """A row whose amount is left out still stands for its people, but corrects no prediction."""
    places = {x.amount: arm for arm, x in enumerate(model.blueprint.offers)}
    arm = torch.tensor([places.get(x, -1) for x in tested.tolist()])[evidence.arm]
    predictions, is_kept = model.between(evidence.predictions), arm >= 0

    def or_else(seen: Tensor, instead: Tensor | float) -> Tensor:
        return torch.where(is_kept, seen, instead)

    arm = arm.clamp(min=0)
    return replace(
        evidence,
        predictions=predictions,
        arm=arm,
        revenue=or_else(evidence.revenue, pick(predictions.revenue, arm) + evidence.residuals),
        cost=or_else(evidence.cost, pick(predictions.cost, arm)),
        probability=or_else(evidence.probability, torch.inf),
        without_log=evidence.without_log and model.between(evidence.without_log),
        shut_gates=None,
    )
