"""What users would run instead. Each sets itself up, and returns the work that is timed."""

import pickle
from collections.abc import Callable

import cloudpickle
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import shadowprice
from benchmarks.peers import Learner, Predictor, boost, catboost_s_learner, fit_peer
from benchmarks.speed.files import Files

Work = Callable[[], object]

RULES = ("count of offer 4 <= {:.0f}", "spend <= {} where tier = gold", "no offers where x0 > 1.5")


def _read(files: Files, name: str) -> pd.DataFrame:
    return pd.read_csv(files[name], engine="pyarrow").drop(columns="customer_id")


def duckdb_read(files: Files) -> Work:
    return lambda: duckdb.read_csv(str(files["obs.csv"])).to_arrow_table()


def quick_catboost(x: pd.DataFrame, arm: np.ndarray, y: np.ndarray) -> Predictor:
    """Categories go in as their codes, which scores several times faster."""

    def coded(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{name: rows[name].cat.codes for name in x.select_dtypes("category")})

    predict = catboost_s_learner(coded(x), arm, y, iterations=400, depth=6, learning_rate=0.1)
    return lambda new: predict(coded(new).astype(np.float32))


def s_learner(files: Files, learner: Learner = quick_catboost) -> Work:
    return lambda: fit_peer(learner, _read(files, "rct.csv"), _read(files, "obs.csv"))


def fitted_learner(files: Files) -> Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]:
    if not (path := files.root / "s-learner.pickle").exists():
        path.write_bytes(cloudpickle.dumps(s_learner(files.usual)()))
    return pickle.loads(path.read_bytes())


def scoring(files: Files) -> Work:
    predict = fitted_learner(files)

    def work() -> None:
        people = pd.read_csv(files["people.csv"], engine="pyarrow")
        scores = pd.DataFrame(np.hstack(predict(people))).add_prefix("score ")
        csv.write_csv(pa.table(scores.join(people["customer_id"])), files.root / "scored.csv")

    return work


def bisect(revenue: np.ndarray, cost: np.ndarray, budget: float) -> np.ndarray:
    low, high = 0.0, 100.0
    for _ in range(30):
        middle = (low + high) / 2
        arm = (revenue - middle * cost).argmax(1)
        is_over = np.take_along_axis(cost, arm[:, None], 1).sum() > budget
        low, high = (middle, high) if is_over else (low, middle)
    return arm


def scoring_and_bisection(files: Files) -> Work:
    """From file to list, with no interval."""
    predict = fitted_learner(files)

    def work() -> None:
        people = pd.read_csv(files["people.csv"], engine="pyarrow")
        arm = bisect(*predict(people), files.budget)
        listed = pa.table({"customer_id": people["customer_id"], "treatment": arm})
        csv.write_csv(listed, files.root / "listed.csv")

    return work


def rules_of(files: Files) -> list[str]:
    return [rule.format(files.budget / 5) for rule in RULES]


def highs(files: Files) -> Work:
    """The relaxation alone, on Shadowprice's own scores."""
    from benchmarks import constrained
    from shadowprice.options.rules import Rule

    audience = shadowprice.allocate(files.run, files["people.csv"], 0).audience
    rules = [*map(Rule.parse, rules_of(files))]
    labels = audience.run.labels
    written = constrained.linear_programme(
        audience.predictions, audience.table, rules, files.budget, labels
    )
    return lambda: constrained.highs(audience.predictions, *written)


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("str"), "category"))


def click_and_conversion_trees(files: Files) -> Work:
    def work() -> None:
        table = _numbers(pd.read_parquet(files["shown.parquet"]))
        x = table.drop(columns=["click", "conversion"])
        click, bought = table["click"], table["conversion"]
        boost(x, click.to_numpy(float), "binary")
        boost(x[click == 1], bought[click == 1].to_numpy(float), "binary")

    return work


def direct_method(files: Files) -> Work:
    """A reward model and its mean for each policy, with no weights and no interval."""

    def work() -> pd.Series:
        table = _numbers(pd.read_parquet(files["requests.parquet"]))
        x = table.drop(columns=["request_id", "policy", "click"])
        is_live = table["policy"] == "live"
        model = boost(x[is_live], table["click"][is_live].to_numpy(float), "binary")
        return pd.Series(model.predict(x)).groupby(table["policy"]).mean()

    return work
