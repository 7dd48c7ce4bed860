"""Offline evaluation against known truth: python -m benchmarks.offline [--open-bandit FOLDER]

Seeds below 100 are for tuning.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

import shadowprice
from benchmarks.ad_ranking import World
from benchmarks.results import run_all
from shadowprice.data.io.reading import read_table
from shadowprice.offline_eval.classifier_check import check_classifier
from shadowprice.offline_eval.decision import Decision, decide
from shadowprice.offline_eval.estimators import estimates
from shadowprice.offline_eval.models import N_FOLDS, OfflineModels
from shadowprice.offline_eval.requests import prepare_requests
from shadowprice.offline_eval.scores import Scores
from shadowprice.offline_eval.simulator import RANKERS, Ranker, simulate_requests
from shadowprice.options.offline_eval import RequestRoles, Stakes
from shadowprice.progress import ignore
from shadowprice.training.folds import Folds

FIRST_SEED = 100
N_REQUESTS = 60_000
PAPER_CLIP = 100
OVERLAPS = {"low": (0.25, 0.35), "middle": (0.45, 0.55, 0.65), "high": (0.75, 0.85)}
GROUPS = {
    "a clear winner": RANKERS,
    "a mostly new candidate": RANKERS | {"new first": Ranker(fit=0.2, new=2.2)},
}


def honesty(decision: Decision, values: dict[str, float]) -> dict[str, float]:
    is_trusted = decision.verdict == "trust-offline"
    loss = max(values.values()) - values[decision.best]
    return {
        "trusted": is_trusted,
        "trusted and wrong": bool(is_trusted and loss > decision.tolerated),
        "covered": np.mean([x.low <= values[x.name] <= x.high for x in decision.candidates]),
        "cold start": np.mean([x.cold_start for x in decision.candidates]),
    }


def in_paper_setting(seed: int) -> list[dict[str, object]]:
    """Both kinds of label share one classifier, which never sees them."""
    torch.manual_seed(seed)
    world = World(seed)
    found = []
    for overlap, targets in OVERLAPS.items():
        table, values = world.draw(targets[seed % len(targets)], N_REQUESTS)
        roles = RequestRoles(logged="p0", reward="click", request="request", policy="policy")
        requests = prepare_requests(read_table(table.drop(columns="rate")), roles)
        folds = Folds.deal(requests.user, N_FOLDS, seed, torch.device("cpu"))
        models = OfflineModels(requests.encoder, torch.tensor(requests.features), folds, ignore)
        ratios = models.ratios()
        shared = ratios.logged[:, 1:].mean(1).clip(1e-3, PAPER_CLIP)
        for labels in ("rate", "click"):
            reward = table[labels].to_numpy()[:N_REQUESTS]
            predicted, unweighted = models.rewards(reward, np.stack([shared, np.ones(N_REQUESTS)]))
            scores = Scores(
                reward=reward,
                user=requests.user,
                item=requests.item,
                ratio=ratios.logged,
                own_ratio=ratios.own,
                logged_probability=ratios.logged_probability,
                skill=ratios.skill,
                predicted=predicted,
                unweighted=unweighted,
            )
            case = {"labels": labels, "overlap": overlap}
            doubted, _ = check_classifier(requests, scores)
            decision = decide(scores, requests.policies, doubted, None, Stakes())
            by_method = estimates(scores, PAPER_CLIP)
            by_method["Reported"] = np.array([0, *(x.value for x in decision.candidates)])
            for method, guess in by_method.items():
                error = 100 * np.abs(guess[1:] / values[1:] - 1).mean()
                top = float(guess[1:].argmax() == values[1:].argmax())
                found.append(case | {"method": method, "top-1": top, "error %": error})
            figures = honesty(decision, dict(zip(requests.policies, values, strict=True)))
            found.append(
                case | figures | {"mu": float((ratios.logged_probability[:, 1:] < 0.1).mean())}
            )
    return found


def in_shop(group: str, seed: int) -> dict[str, float]:
    """Click rates are near 12% for even seeds, and near 3% for odd ones."""
    drawn = simulate_requests(N_REQUESTS, seed, GROUPS[group], level=-3.7 if seed % 2 else -2.2)
    names = {"request": "request_id", "policy": "policy", "logged": "live", "reward": "click"}
    return honesty(shadowprice.ope(drawn.table.drop(columns="propensity"), **names), drawn.values)


def open_bandit_log(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Thompson log, with the random policy replayed on it; and the items."""
    log, items = (pd.read_csv(folder / f"{name}_men.csv.gz") for name in ("bts", "item_context"))
    log = log.filter(regex="^(item_id|position|click|user_feature)")
    random = np.random.default_rng(FIRST_SEED).choice(items["item_id"], len(log))
    return log.rename(columns={"item_id": "thompson"}).assign(random=random), items.iloc[:, 1:]


def main(seeds: int = 50, draws: int = 30, open_bandit: Path | None = None) -> None:
    cases = zip(range(FIRST_SEED, FIRST_SEED + seeds))
    table = pd.DataFrame([row for rows in run_all(in_paper_setting, cases) for row in rows])
    means = table.groupby(["labels", "method", "overlap"])[["top-1", "error %"]].mean()
    print(means.unstack().round(2).to_string())
    routing = table.drop(columns=["top-1", "error %"]).query("method.isna()").drop(columns="method")
    print(routing.groupby(["labels", "overlap"]).mean().to_string())
    for group in GROUPS:
        cases = [(group, FIRST_SEED + n) for n in range(draws)]
        print(group, pd.DataFrame(run_all(in_shop, cases)).mean().round(3).to_dict())
    if open_bandit:
        log, items = open_bandit_log(open_bandit)
        options = {"choices": ["random"], "logged": "thompson", "reward": "click"}
        seen = pd.read_csv(open_bandit / "random_men.csv.gz")["click"]
        print(shadowprice.ope(log, items=items, **options).candidates)
        print(f"observed {seen.mean():.5f} ± {1.96 * seen.sem():.5f}")


if __name__ == "__main__":
    typer.run(main)
