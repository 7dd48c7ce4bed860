"""Rounds add up. All the data is simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.runs.uplift_run import UpliftRecord
from tests.helpers import TOY, TOY_PRICES, toy
from tests.planning.audiences import audience, gain

ROLES = {**TOY, "arm_cost": TOY_PRICES, "epochs": 3}


def test_the_printed_command_trains_on_every_round(result, tmp_path):
    (tmp_path / "old data").mkdir()
    toy(900, 1).to_csv("old data/first.csv", index=False)
    toy(500, 2).to_csv("old data/log.csv", index=False)
    shadowprice.train("old data/first.csv", "old data/log.csv", **ROLES, features="x,z", out="a")
    name = "a"
    for cycle in (2, 3):
        people = audience(600, cycle)
        people.to_csv("people.csv", index=False)
        sent = shadowprice.allocate(name, "people.csv", 900, explore=0.5, out="sent.csv").table
        sales = 10 + gain(sent["treatment"], people) + np.random.default_rng(cycle).normal(size=600)
        people.assign(sales=sales).to_csv("seen.csv", index=False)
        file = f"{cycle}.parquet"
        tables = "people.csv --sent sent.csv --outcomes seen.csv"
        found = result(f"results {name} {tables} --out {file}")
        kept = {"customer_id", "offer", "sales", "x", "z", "row_source", "propensity"}
        assert set(pd.read_parquet(file)) == kept
        trained = result(found["next_command"].removeprefix("shadowprice ") + " --epochs 1")
        name = trained["run"]
        record = UpliftRecord.read(tmp_path / name)
        assert (name, trained["features"]) == (f"a-round-{cycle}", ["x", "z"])
        assert record.experiment.rows == trained["comparison"]["rows"] == 600 + 300 * cycle
        assert record.log.rows == 200 + 300 * cycle
        assert not [x for x in record.notices if x.level == "alarm"]
    with pytest.raises(InputError, match=r"learnt from 'first.csv', '2.parquet', and no --rct"):
        shadowprice.train("3.parquet", **ROLES, previous=name)


def test_a_worse_run_does_not_replace_the_last_and_a_better_one_does(tmp_path):
    first, second, out = toy(3_000, 1), toy(1_500, 2), tmp_path / "run"
    good = shadowprice.train(first, **ROLES, out=out)
    again = {**ROLES, "out": out, "overwrite": True}
    with pytest.raises(InputError, match=r"worse than the previous one.*is kept"):
        shadowprice.train([second, first], **again, features="z", previous=out)
    assert UpliftRecord.read(out).created == good.record.created

    blind = shadowprice.train(first, **again, features="z")
    shadowprice.train([second, first], **again, features="x,z", previous=out)
    found = UpliftRecord.read(out).comparison
    assert (found.verdict, found.rows, found.previous) == ("better", 4_500, blind.record.created)

    # Its served model saw the first rows, and it no longer has their out-of-fold scores.
    run = shadowprice.train([first, second], **ROLES, previous=replace(good, held_evidence=None))
    assert run.record.comparison.rows == 1_500
