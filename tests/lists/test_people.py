"""One person, one row, their own key."""

from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shadowprice
from shadowprice import InputError
from tests.lists.shop import ROLES, customers, offered, said, with_ids, with_outcomes


@pytest.mark.parametrize("key", ["email", "Customer Number", "Kundennummer", "ref"])
def test_the_audiences_own_key_is_on_the_list(run, key):
    people = with_ids(customers(), key)
    for result in (shadowprice.allocate(run, people, 100).table, shadowprice.predict(run, people)):
        assert result.columns[0] == key
        assert result[key].equals(people[key])


def test_a_key_that_is_in_doubt_is_asked_for(run):
    people = with_ids(with_ids(customers(), "ref"), "token")
    with pytest.raises(InputError, match=r"(?s)--id ref.*--id token.*--id row"):
        shadowprice.allocate(run, people, 100)
    assert shadowprice.allocate(run, people, 100, id="TOKEN").table.columns[0] == "token"
    assert shadowprice.allocate(run, people, 100, id="row").table["row"].iloc[-1] == len(people)
    assert "no id column" in said(shadowprice.allocate(run, customers(), 100).notices)


def test_a_row_counter_does_not_hide_a_repeated_address(run):
    rows = pd.concat([with_ids(customers(), "email")] * 2).assign(id=range(1_200))
    with pytest.raises(InputError, match=r"(?s)--id id.*--id email"):
        shadowprice.allocate(run, rows, 100)


def test_a_named_index_is_a_key(run):
    people = with_ids(customers()).set_index("customer_id")
    stop = people.nlargest(9, "x")[["region"]]
    plan = shadowprice.allocate(run, pd.concat([people] * 2), 100, suppress=stop)
    assert plan.table["customer_id"].tolist() == plan.table.index.tolist() == [*people.index]
    assert not offered(plan)[stop.index].any()


def test_a_key_that_repeats_is_still_the_key(run):
    people = with_ids(customers(), "ID")
    plan = shadowprice.allocate(run, pd.concat([people] * 3), 100)
    assert plan.table.equals(shadowprice.allocate(run, people, 100).table)
    assert plan.table["ID"].equals(people["ID"])


def test_any_row_of_a_person_bars_them(run):
    people = with_ids(customers()).assign(opted_out="no")
    keenest = people.nlargest(200, "x").assign(opted_out="yes")
    rows = pd.concat([people, keenest], ignore_index=True)
    plan = shadowprice.allocate(run, rows, 150, rules="no offers where opted_out = yes")
    assert plan.table["customer_id"].equals(people["customer_id"])
    assert (offered(plan).sum(), offered(plan)[keenest.index].sum()) == (150, 0)


def test_rows_of_one_person_that_differ_are_asked_about(run):
    people = with_ids(customers())
    worst = people.nsmallest(1, "x")
    rows = pd.concat([people, worst.assign(x=2.5)], ignore_index=True)
    with pytest.raises(InputError, match=r"(?s)differ in 'x', such as 'C\d+'.*--repeats last"):
        shadowprice.allocate(run, rows, 100)
    for repeats in ("first", "last"):
        plan = shadowprice.allocate(run, rows, 100, repeats=repeats, keep="x")
        assert plan.table.index.equals(people.index)
        assert offered(plan)[worst.index].item() == (repeats == "last")
        assert (plan.table["x"][worst.index].item() == 2.5) == (repeats == "last")


def test_results_keep_the_callers_index(run):
    people = with_ids(customers()).query("x > -0.3").sample(frac=1, random_state=0)
    plan, scores = shadowprice.allocate(run, people, 100), shadowprice.predict(run, people)
    for result in (plan.table, scores):
        assert people.assign(again=result["customer_id"]).eval("again == customer_id").all()


def test_the_list_has_uplift_rank_and_the_columns_to_keep(run, tmp_path):
    people = with_ids(customers()).assign(name="=Ann", out=lambda x: x["x"] > 1.5)
    rule = "no offers where out = yes"
    plan = shadowprice.allocate(run, people, 100, rules=rule, keep="name", out=tmp_path / "a.csv")
    scores = shadowprice.predict(run, people, keep=["name"])
    uplift = (scores["revenue_voucher"] - scores["revenue_none"]).mask(people["out"], -np.inf)
    table = plan.table
    assert table["uplift"].to_numpy() == pytest.approx(uplift.where(offered(plan), 0), abs=1e-4)
    assert sorted(table["rank"]) == list(range(1, len(people) + 1))
    assert (offered(plan) == (table["rank"] <= 100)).all()
    assert uplift[table["rank"].sort_values().index].round(3).is_monotonic_decreasing
    assert {*table["name"], *scores["name"]} == {"=Ann"}
    assert set(pd.read_csv(tmp_path / "a.csv")["name"]) == {"'=Ann"}
    with pytest.raises(InputError, match="its own column 'Rank'"):
        shadowprice.allocate(run, people.assign(Rank=1), 100, keep="rank")


@pytest.mark.parametrize("convert", [pa.table, pl.from_pandas, duckdb.from_df])
def test_any_table_that_speaks_arrow_is_read(run, convert):
    people = with_ids(customers())
    ours, theirs = (shadowprice.allocate(run, x, 100).table for x in (convert(people), people))
    assert ours.to_dict("list") == theirs.to_dict("list")
    with pytest.raises(InputError, match="speaks Arrow"):
        shadowprice.predict(run, people.to_dict("list"))


@pytest.mark.parametrize("stored", ["DOUBLE", "DECIMAL(38,9)", "VARCHAR"])
def test_ids_match_across_types(run, tmp_path, stored):
    people = customers().assign(customer_id=np.arange(600) + 12 * 10**10)
    sent = shadowprice.allocate(run, people, 100).table
    seen = duckdb.from_df(people[::-1].assign(sales=people["x"]))
    columns = f"customer_id::{stored} AS customer_id, sales"
    seen.project(columns).write_parquet(str(tmp_path / "seen.parquet"))
    found = shadowprice.results(run, people, sent, tmp_path / "seen.parquet")
    assert found.table["sales"].tolist() == people["x"].tolist()
    barred = shadowprice.allocate(run, people, 100, suppress=tmp_path / "seen.parquet")
    assert not offered(barred).any()


def test_an_offer_that_is_a_decimal_keeps_its_name(tmp_path):
    table = with_outcomes(customers())
    table["offer"] = table["offer"].map(
        {"none": Decimal("0E-9"), "voucher": Decimal("5.000000000")}
    )
    table.to_parquet(tmp_path / "a.parquet")
    for source in (table, tmp_path / "a.parquet"):
        roles = ROLES | {"control": 0, "arm_cost": {5: 1}}
        assert shadowprice.train(source, **roles, method="lgbm-t").record.labels == ["0", "5"]


@pytest.mark.parametrize("ids", [np.arange(600) + 2.0**60, ["1.23457E+11"] * 600])
def test_ids_that_lost_digits_are_refused(run, ids):
    with pytest.raises(InputError, match="has lost digits"):
        shadowprice.allocate(run, customers().assign(customer_id=ids), 100)


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_column_in_another_unit_is_named_and_not_used(run, factor):
    people = customers()
    usual = shadowprice.allocate(run, people, 300)
    wrong = people.assign(income=factor * people["income"])
    plan = shadowprice.allocate(run, wrong, 300, value=1)
    for notices in (plan.notices, shadowprice.predict(run, wrong).attrs["notices"]):
        assert "'income' is about" in said(notices)
    assert (plan.extra_revenue.low, plan.recommendation) == (None, "test-first")
    assert plan.extra_revenue.estimate == pytest.approx(usual.extra_revenue.estimate, rel=0.1)
    assert "'income'" not in said(usual.notices)


@pytest.mark.parametrize(("n_blank", "is_measured"), [(30, True), (200, False), (600, False)])
def test_people_who_lost_a_number_are_not_measured_as_typical_ones(run, n_blank, is_measured):
    people = customers()
    people.loc[: n_blank - 1, "income"] = np.nan
    plan = shadowprice.allocate(run, people, 300)
    assert (plan.extra_revenue.low is not None) == is_measured
    assert ("is blank, and 0% was" in said(plan.notices)) != is_measured


def test_a_lost_column_that_always_had_some_blanks_is_not_measured_either():
    def with_blanks(table, column, every):
        return table.assign(**{column: table[column].mask(np.arange(len(table)) % every == 0)})

    def as_usual(table):
        return with_blanks(with_blanks(table, "income", 3), "region", 11)

    run = shadowprice.train(as_usual(with_outcomes(customers(3_000))), **ROLES)
    people = as_usual(customers())
    assert shadowprice.allocate(run, people, 300).extra_revenue.low is not None
    for column in ("income", "region"):
        for every in (1, 2):
            plan = shadowprice.allocate(run, with_blanks(people, column, every), 300)
            assert plan.extra_revenue.low is None
            assert f"'{column}' has drifted" in said(plan.notices)
    filled = people.fillna({"income": people["income"].median()})
    assert "0% of it is blank, against 33%" in said(shadowprice.allocate(run, filled, 300).notices)


def test_a_code_for_a_blank_is_named(run):
    people = customers()
    people.loc[:59, "x"] = -999
    assert "'x' has drifted" in said(shadowprice.predict(run, people).attrs["notices"])
    people.loc[:59, "x"] = -3 * customers()["x"].abs().max()
    assert "far below" in said(shadowprice.predict(run, people).attrs["notices"])


def test_a_drifted_column_is_named_and_the_best_customers_are_no_new_unit(run):
    people = customers(6_000).query("region == 'EU'").nlargest(200, "income")
    text = said(shadowprice.predict(run, people).attrs["notices"])
    assert "'income' has drifted" in text
    assert "100% of it is 'EU', against 3" in text
    assert "'x'" not in text
    people = customers()
    people.loc[:30, "income"] *= 100
    assert "'income' has drifted" in said(shadowprice.predict(run, people).attrs["notices"])


def test_a_plan_is_broken_down_by_a_column_that_is_no_feature(run):
    people = customers().assign(sex=lambda x: np.where(x["x"] > 0.2, "F", "M"), store=range(600))
    plan = shadowprice.allocate(run, people, 300, id="row")
    for column, n_segments in ("sex", 2), ("store", 5):
        segments = shadowprice.explain(plan, by=column).segments
        assert [len(segments), sum(x.mix["voucher"] for x in segments)] == [n_segments, 300]
    by_sex = {x.name: x.mix["voucher"] for x in shadowprice.explain(plan, "SEX").segments}
    assert by_sex == offered(plan).groupby(people["sex"]).sum().to_dict()
