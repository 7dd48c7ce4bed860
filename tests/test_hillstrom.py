import json
import subprocess
import sys

import pandas as pd
import pytest

import shadowprice
from benchmarks.hillstrom import BUDGET_PER_CUSTOMER, CONTROL, PRICES, split, visits_over_untargeted


def command(*words):
    line = [sys.executable, "-m", "shadowprice", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def test_targeting_wins_more_visits_on_unseen_rows(hillstrom, tmp_path):
    seen, unseen = split(hillstrom, 0)
    seen.to_csv(tmp_path / "seen.csv", index=False)
    unseen.to_csv(tmp_path / "unseen.csv", index=False)
    roles = ("--treatment", "segment", "--control", CONTROL, "--revenue", "visit")
    prices = (f"--arm-cost={label}={price}" for label, price in PRICES.items())
    command("train", "--rct", tmp_path / "seen.csv", *roles, *prices, "--out", tmp_path / "run")
    budget, out = BUDGET_PER_CUSTOMER * len(unseen), tmp_path / "plan.csv"
    result = command(
        "allocate", tmp_path / "run", tmp_path / "unseen.csv", "--budget", budget, "--out", out
    )

    chosen = pd.read_csv(out)["treatment"]
    assert 0.98 * budget <= chosen.map(PRICES).sum() <= budget
    assert visits_over_untargeted(unseen, chosen.to_numpy()) >= 1.15
    assert result["verdict"] == "targeting-helps"


def test_spend_is_too_noisy_to_show_that_targeting_helps(hillstrom):
    run = shadowprice.train(
        hillstrom, treatment="segment", control=CONTROL, revenue="spend", arm_cost=PRICES
    )
    result = shadowprice.evaluate(run, BUDGET_PER_CUSTOMER)
    assert result.verdict == "no-evidence"
    # Without targeting, the men's e-mail adds 0.77 for each 0.10.
    assert result.extra_revenue.low < 0.77 * 0.25 < result.extra_revenue.high
    assert result.spend.high == pytest.approx(BUDGET_PER_CUSTOMER, rel=1e-3)
