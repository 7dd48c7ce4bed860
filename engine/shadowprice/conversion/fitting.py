"""Train a conversion model, and gather what is needed to audit it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import of_rows
from shadowprice.allocation.solver.workers import Workers
from shadowprice.conversion.calibration import calibrate
from shadowprice.conversion.impressions import Impressions
from shadowprice.conversion.losses import (
    LEAST_PROPENSITY,
    ConversionLosses,
    conversion_weight,
)
from shadowprice.conversion.network import N_FOLDS, ConversionNetwork
from shadowprice.data.sampling import generator
from shadowprice.data.segments import segments_of
from shadowprice.options.conversion import ConversionSettings
from shadowprice.progress import Progress, Reporter
from shadowprice.training.device import choose_device, seeded
from shadowprice.training.folds import Folds, out_of_fold
from shadowprice.training.loop import Task, Trace, fit, history_of
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.training.scoring import score_rows

OWN, SEGMENT = "own:", "segment:"
_UNCLICKED_KEPT = 50_000
_STAGE = "Training"
_LEAST_STEPS, _MOST_STEPS = 300, 1_800
_EPOCHS = 10
_CLICKS_A_BATCH = 512
_PENALTY, _CLICK_PENALTY, _ID_PENALTY = 0.018, 0.01, 4.0


@dataclass(frozen=True)
class ConversionFit:
    """`evidence` has every click and a sample of the other rows, each scored out of fold.

    Its `weight` is the number of impressions that a row stands for, and `ctr`, `factual` and
    `counterfactual` are the heads' rates before calibration.
    """

    model: ConversionNetwork
    evidence: pd.DataFrame
    history: pd.DataFrame


def fit_conversion(
    data: Impressions, settings: ConversionSettings, report: Reporter
) -> ConversionFit:
    device = choose_device(settings.device)
    folds = Folds.deal(data.person, N_FOLDS, settings.seed, device)
    with seeded(settings.seed, device):
        model = ConversionNetwork(data.encoder, settings).to(device)
        _find_jumps(model, data, folds)
        trace = _train(model, data, folds, settings, report)
    report(Progress("Calibrating"))
    evidence = _gather_evidence(model.cpu(), data, folds.fold.cpu())
    if settings.calibrate:
        clicks = evidence[evidence["click"]]
        correction = calibrate(
            torch.tensor(clicks["factual"].to_numpy()).double().logit(1e-6).numpy(),
            clicks["conversion"].to_numpy(),
            1 / clicks["ctr"].to_numpy().clip(LEAST_PROPENSITY),
        )
        model.calibration.copy_(torch.tensor(correction))
    return ConversionFit(model, evidence, pd.DataFrame(history_of({_STAGE: trace})))


def _find_jumps(model: ConversionNetwork, data: Impressions, folds: Folds) -> None:
    shown = data.features[data.click] * model.is_shown.cpu().numpy()
    plain = shown[:, : max(1, data.encoder.width - len(data.encoder.ids))]
    converted = data.conversion[data.click]

    def find(member: int, rows: np.ndarray) -> None:
        model.jumps.find(member, plain[rows], converted[rows], data.encoder.continuous)

    list(Workers().map(find, range(N_FOLDS), folds.train.cpu().numpy()[:, data.click]))


def _train(
    model: ConversionNetwork,
    data: Impressions,
    folds: Folds,
    settings: ConversionSettings,
    report: Reporter,
) -> Trace:
    """Half of each batch is clicks, which are rare and hold all that is known of conversion."""
    features, click, conversion = (
        torch.from_numpy(x).to(folds.fold.device, torch.float32)
        for x in (data.features, data.click, data.conversion)
    )
    kinds = [(click == value).nonzero()[:, 0] for value in (1, 0)]
    n_clicks, n_conversions = len(kinds[0]), float(conversion.sum())
    click_rate = n_clicks / len(click)
    model.start_at(click_rate, n_conversions / n_clicks)
    # A tower that sees all that drives clicks needs no weights, and pays for each with noise.
    clip = settings.clip or (LEAST_PROPENSITY if settings.hidden else min(1.5 * click_rate, 0.5))
    batch_size = int(np.clip(n_clicks // 16, 64, _CLICKS_A_BATCH))
    steps = int(np.clip(20 * n_clicks // batch_size, _LEAST_STEPS, _MOST_STEPS))
    step = click.new_zeros(())

    def losses(network: ConversionNetwork, drawn: list[Tensor], mask: Tensor) -> ConversionLosses:
        rows = torch.cat(drawn)
        clicked, unclicked = (len(a) / max(1, len(b)) for a, b in zip(kinds, drawn, strict=True))
        inputs, clicks, conversions = (
            x.index_select(0, rows) for x in (features, click, conversion)
        )
        weight = torch.where(clicks == 1, clicked, unclicked) * of_rows(mask, rows)
        return ConversionLosses(
            network(inputs), clicks, conversions, weight, settings.regulariser, clip
        )

    # Each penalty follows the noise in its tower's gradient.
    loss_weight = conversion_weight(settings.method, click_rate)
    on_conversion = _PENALTY * loss_weight * n_conversions**0.5 / n_clicks
    on_clicks = _CLICK_PENALTY * n_clicks**0.5 / len(click)

    def loss(batch: Tensor) -> LossTerms:
        drawn = [rows[torch.randint_like(batch, len(rows))] for rows in kinds]
        size = model.conversions.size() + (model.imputer.size() if model.imputer else 0)
        penalty = on_conversion * size + on_clicks * model.clicks.size()
        penalty *= (2 * step / steps).clamp(max=1)  # Interactions need time to show.
        step.add_(1)
        penalty += _ID_PENALTY / n_clicks * model.embeddings.size()
        return losses(model, drawn, folds.train).terms(settings.method) | {"penalty": penalty}

    held = [folds.validation_rows(click == value) for value in (1, 0)]

    def validate(network: ConversionNetwork) -> Tensor:
        found = losses(network, held, folds.validate)
        is_weighted = settings.method != "click-only"
        return found.ctr() + (found.factual() if is_weighted else found.on_clicks())

    schedule = Schedule(_EPOCHS, batch_size, 0.01, patience=_EPOCHS, memory=steps // 10)
    n_rows = steps // _EPOCHS * batch_size
    return fit(Task(_STAGE, model, loss, validate, n_rows, schedule), report)


def _gather_evidence(model: ConversionNetwork, data: Impressions, fold: Tensor) -> pd.DataFrame:
    """The sample goes by the file alone, so that runs on one file can be set side by side."""
    unclicked = generator("unclicked").permutation(np.flatnonzero(~data.click))
    kept = unclicked[:_UNCLICKED_KEPT]
    rows = np.sort(np.r_[np.flatnonzero(data.click), kept])
    features, click = data.features[rows], data.click[rows]
    by_fold = score_rows(lambda x: torch.stack(model(x)[:3], 1), torch.tensor(features))
    heads = out_of_fold(by_fold, fold[rows])
    return pd.DataFrame(
        {
            "click": click,
            "conversion": data.conversion[rows],
            "weight": np.where(click, 1, len(unclicked) / len(kept)),
            "person": data.person[rows],
            "fold": fold.numpy()[rows],
            **dict(zip(("ctr", "factual", "counterfactual"), heads.sigmoid().numpy(), strict=True)),
            **{OWN + name: rates[rows] for name, rates in data.own.items()},
            **{SEGMENT + name: x for name, x in segments_of(data.encoder, features).items()},
        }
    )
