"""Each feature through each interface. Run as a module, it times one side of one in Python."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import shadowprice
from benchmarks.peers import LEARNERS
from benchmarks.speed import peers, steps
from benchmarks.speed.files import ROLES, Files
from benchmarks.speed.peers import Work
from shadowprice.data.io.reading import read_table

_OPE = {"request": "request_id", "policy": "policy", "logged": "live", "reward": "click"}
_CVR = {"click": "click", "conversion": "conversion"}


@dataclass(frozen=True)
class TimedFeature:
    """`page` gets the browser ready, yields, and then does what is timed."""

    tables: tuple[str, ...]
    python: Callable[[Files], object]
    command: Callable[[Files], list[object]] | None
    page: Callable[[Any, str, Files], Iterator[None]] | None
    peers: dict[str, Callable[[Files], Work]] = field(default_factory=dict)
    set_up: Callable[[Files], object] | None = None

    def prepare(self, files: Files) -> None:
        files.make_run()
        files.make(*self.tables)
        if self.set_up:
            self.set_up(files)


def _flags(options: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def _allocate(x: Files, **options: Any) -> Any:
    return shadowprice.allocate(x.run, x["people.csv"], x.budget, out=x.out("plan.csv"), **options)


def _allocating(x: Files, *more: object) -> list[object]:
    return [
        "allocate",
        x.run,
        x["people.csv"],
        "--budget",
        x.budget,
        "--out",
        x.out("a.csv"),
        *more,
    ]


def _making(kind: str, x: Files) -> list[object]:
    return ["--out", x.made(kind), "--overwrite"]


FEATURES = {
    "read": TimedFeature(
        ("rct.csv", "obs.csv"),
        lambda x: read_table(x["obs.csv"]),
        None,
        steps.read,
        {"DuckDB": peers.duckdb_read},
    ),
    "train": TimedFeature(
        ("rct.csv", "obs.csv"),
        lambda x: shadowprice.train(x["rct.csv"], x["obs.csv"], **ROLES),
        lambda x: [
            "train",
            *_flags({"rct": x["rct.csv"], "obs": x["obs.csv"], **ROLES}),
            *_making("uplift", x),
        ],
        steps.train,
        {
            "CatBoost": peers.s_learner,
            "LightGBM": partial(peers.s_learner, learner=LEARNERS["LightGBM S, Poisson"]),
        },
    ),
    "predict": TimedFeature(
        ("people.csv",),
        lambda x: shadowprice.predict(x.run, x["people.csv"], out=x.out("scores.csv")),
        lambda x: ["predict", x.run, x["people.csv"], "--out", x.out("scores.csv")],
        None,
        {"CatBoost": peers.scoring},
        set_up=peers.fitted_learner,
    ),
    "allocate": TimedFeature(
        ("people.csv",),
        _allocate,
        _allocating,
        steps.allocate,
        {"CatBoost": peers.scoring_and_bisection},
        set_up=peers.fitted_learner,
    ),
    "rules": TimedFeature(
        ("people.csv",),
        lambda x: _allocate(x, rules=peers.rules_of(x)),
        lambda x: _allocating(x, *(f"--rule={rule}" for rule in peers.rules_of(x))),
        steps.rules,
        {"HiGHS": peers.highs},
    ),
    "report": TimedFeature(
        ("people.csv",),
        lambda x: shadowprice.report(_allocate(x)),
        lambda x: _allocating(x, "--report", x.out("plan.html")),
        steps.report,
    ),
    "compare": TimedFeature(
        ("rct.csv",),
        lambda x: shadowprice.compare(x["rct.csv"], **ROLES, methods=["bi-dfcl"], seeds=1),
        lambda x: [
            "compare",
            *_flags(
                {
                    "rct": x["rct.csv"],
                    **ROLES,
                    "method": "bi-dfcl",
                    "seeds": 1,
                    "out": x.out("league"),
                }
            ),
        ],
        steps.compare,
    ),
    "design": TimedFeature(
        ("people.csv",),
        lambda x: shadowprice.design(
            x["people.csv"], control="No offer", offer=["Offer"], out=x.out("test.csv")
        ),
        lambda x: [
            "design",
            x["people.csv"],
            *_flags({"control": "No offer", "offer": "Offer", "out": x.out("test.csv")}),
        ],
        steps.design,
    ),
    "adopt": TimedFeature(
        ("scores.parquet",),
        lambda x: shadowprice.adopt(x["scores.parquet"], **ROLES),
        lambda x: ["adopt", x["scores.parquet"], *_flags(ROLES), "--out", x.out("adopted")],
        steps.adopt,
    ),
    "evaluate": TimedFeature(
        ("later.csv",),
        lambda x: shadowprice.evaluate(x.run, 0.2, on=x["later.csv"]).summary(),
        lambda x: ["evaluate", x.run, "--on", x["later.csv"], "--budget-per-head=0.2"],
        steps.evaluate,
    ),
    "policy": TimedFeature(
        ("people.csv",),
        lambda x: shadowprice.policy(x.run, x["people.csv"], x.budget, out=x.out("a.policy")),
        lambda x: [
            "policy",
            x.run,
            x["people.csv"],
            *_flags({"budget": x.budget, "out": x.out("a.policy")}),
        ],
        steps.policy,
    ),
    "programme": TimedFeature(
        ("customers.parquet",),
        lambda x: shadowprice.programme(x.programme, x["customers.parquet"], out=x.out("a.csv")),
        lambda x: ["programme", x.programme, x["customers.parquet"], "--out", x.out("a.csv")],
        steps.programme,
        set_up=Files.make_campaigns,
    ),
    "conversion": TimedFeature(
        ("shown.parquet",),
        lambda x: shadowprice.audit(shadowprice.cvr(x["shown.parquet"], **_CVR)),
        lambda x: ["cvr", x["shown.parquet"], *_flags(_CVR), *_making("conversion", x)],
        partial(steps.job, "conversion", "Impressions", "my shown.parquet", "Start training"),
        {"LightGBM": peers.click_and_conversion_trees},
    ),
    "offline": TimedFeature(
        ("requests.parquet",),
        lambda x: shadowprice.ope(x["requests.parquet"], **_OPE),
        lambda x: ["ope", x["requests.parquet"], *_flags(_OPE), *_making("evaluation", x)],
        partial(steps.job, "overlap", "Log", "my requests.parquet", "Start evaluating"),
        {"LightGBM": peers.direct_method},
    ),
    "bidding": TimedFeature(
        ("bids.parquet",),
        lambda x: shadowprice.bid_train(x["bids.parquet"], user="user_id"),
        lambda x: ["bid", "train", x["bids.parquet"], "--user=user_id", *_making("bidding", x)],
        partial(steps.job, "bidding", "Auction log", "my bids.parquet", "Start training"),
    ),
}

if __name__ == "__main__":
    name, side, root, size = sys.argv[1:]
    feature = FEATURES[name]
    files = Files(Path(root), size)
    import_module("shadowprice.jobs.queue")
    work = partial(feature.python, files) if side == "ours" else feature.peers[side](files)
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)
