import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers import toy

TRAIN = "train --rct toy.csv --treatment offer --control none --revenue sales --out run"
PRICES = "--arm-cost small=2 --arm-cost big=5"
IDS = ["00123", "=1+1", "1e5", " padded ", *(f"c{i}" for i in range(896))]


@pytest.fixture
def call(command):
    toy(900).assign(customer=IDS).to_csv("toy.csv", index=False)
    return command


def test_the_whole_path(call, result):
    trained = result(f"{TRAIN} {PRICES} --id customer --epochs 10")
    assert (trained["run"], trained["method"], trained["rows_seen"]) == ("run", "bi-dfcl", 9_000)
    assert 0 < trained["training_seconds"] < trained["seconds"]

    result("predict run toy.csv --out scores.parquet")
    scores = pd.read_parquet("scores.parquet")
    assert scores["customer"].tolist() == IDS
    assert set(scores.columns[1:]) == {
        f"{a}_{b}" for a in ("revenue", "cost") for b in ("none", "small", "big")
    }

    planned = result("allocate run toy.csv --budget 600 --out plan.csv")
    plan = pd.read_csv("plan.csv", dtype={"customer": str})
    assert plan.columns.tolist()[:4] == [
        "customer",
        "treatment",
        "expected_revenue",
        "expected_cost",
    ]
    assert plan["customer"].tolist() == ["00123", "'=1+1", *IDS[2:]]
    assert planned["mix"] == {label: (plan["treatment"] == label).sum() for label in planned["mix"]}
    assert (planned["rows"], planned["budget"], planned["verdict"]) == (900, 600, "targeting-helps")
    assert planned["spend"]["estimate"] == plan["expected_cost"].sum()
    assert 600 - 2 < planned["spend"]["estimate"] <= 600  # The cheapest offer costs 2.
    chosen = [scores.loc[row, f"revenue_{label}"] for row, label in plan["treatment"].items()]
    assert plan["expected_revenue"].tolist() == pytest.approx(chosen)

    evaluated = result(f"evaluate run --budget-per-head {600 / 900}")
    assert 900 * evaluated["extra_revenue"]["estimate"] == pytest.approx(
        planned["extra_revenue"]["estimate"], rel=0.03
    )
    assert evaluated["eom"] == pytest.approx(10 + evaluated["extra_revenue"]["estimate"], abs=1)
    assert "Targeting helps" in call("evaluate run --budget-per-head 1")[1]


def test_a_log_is_built_and_methods_are_compared(call):
    toy(4_000).to_csv("toy.csv", index=False)
    roles = f"--treatment offer --control none --revenue sales {PRICES}"
    built = json.loads(call(f"build-log --rct toy.csv {roles} --out built --json")[1])
    assert built["log_rows"] == len(pd.read_parquet("built/log.parquet")) > 500
    files = "--rct built/experiment.parquet --obs built/log.parquet"
    line = f"compare {files} {roles} --method lgbm-t --seeds 1 --out league"
    standings = json.loads(call(f"{line} --json")[1])["league"]["standings"]
    assert {x["name"] for x in standings} == {"lgbm-t", "tsm-sl learn-from=experiment"}
    assert "Relative EOM" in call(line)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} --revenue x", "--revenue is given as 'sales', 'x'. Give it once"),
        (f"{TRAIN} --arm-cost small", "voucher=2.50"),
        (f"{TRAIN} --cost price", "toy.csv: there is no column 'price'"),
        (f"{TRAIN} {PRICES} --obs log.csv", "log.csv: there is no such file"),
        (f"{TRAIN} {PRICES} --method magic", "'bi-dfcl'"),
        (f"{TRAIN} {PRICES} --epochs 0", "1 or more"),
        (f"{TRAIN} {PRICES} --encoding klingon", "klingon"),
        (f"{TRAIN}/../toy.csv/run {PRICES}", "part of it is a file"),
        ("evaluate nowhere --budget-per-head 1", "is not a run"),
        ("evaluate {run} --budget-per-head -1", "cheapest possible plan"),
        ("allocate {run} toy.csv --budget 5 --out plan.csv", "toy.csv: there is no column"),
        ("allocate {run} toy.csv --budget lots --out plan.csv", "--budget"),
        ("allocate {run} toy.csv --budget 5 --out plan.txt", ".csv or .parquet"),
        ("predict {run} toy.csv --out toy.csv", "is the input file"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(call, tmp_path, shop_run, line, message):
    code, out, err = call(f"{line.format(run=shop_run)} --json")
    assert (code, out) == (2, "")
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["toy.csv"]


@pytest.mark.parametrize("words", [[], ["allocate"], ["train"], ["bid", "score"]])
def test_help_does_not_load_the_engine(words):
    command = [sys.executable, "-X", "importtime", "-m", "shadowprice", *words, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage: shadowprice" in done.stdout
    assert not any(heavy in done.stderr for heavy in ("torch", "pandas", "streamlit"))
