"""Data that is mapped from disk, in pieces, gives what data in memory gives."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data import spilling
from shadowprice.data.io.reading import read_lazily, read_table
from shadowprice.data.simulator import simulate
from tests.helpers import TOY, TOY_PRICES, said, toy


@pytest.fixture
def little_memory(monkeypatch):
    return lambda: monkeypatch.setattr(spilling, "MEMORY_BYTES", 1_000)


@pytest.fixture(scope="module")
def people():
    return simulate("audience", 70_000, 3).table


def is_mapped(array):
    while getattr(array, "base", None) is not None:
        array = array.base
    return type(getattr(array, "obj", None)).__name__ == "mmap"


def test_what_is_spilt_comes_back_mapped_and_unchanged(little_memory):
    little_memory()
    parts = [np.arange(n, n + 111.0).reshape(37, 3) for n in range(4)]
    back = spilling.kept(parts)
    whole = spilling.joined(parts, (148, 3), np.dtype("f4"))
    assert [is_mapped(x) for x in (*back, whole)] == [False, True, True, True, True]
    assert np.array_equal(back, parts) and np.array_equal(whole, np.concatenate(parts))


def test_a_log_on_disk_trains_the_same_model(tmp_path, little_memory):
    log = toy(3_000, 1)
    log.loc[::50, "offer"] = "retired"
    pd.concat([toy(600).assign(kind="rct"), log.assign(kind="log")]).to_csv(
        file := tmp_path / "both.csv", index=False
    )
    options = {**TOY, "arm_cost": TOY_PRICES, "source": "kind", "method": "tsm-sl", "epochs": 1}
    in_memory = shadowprice.train(file, **options)
    little_memory()
    on_disk = shadowprice.train(file, **options)
    assert on_disk.evidence.predictions.revenue.equal(in_memory.evidence.predictions.revenue)


def test_an_audience_in_pieces_on_disk_gets_the_plan_of_the_whole(
    shop_run, people, tmp_path, little_memory
):
    people.to_parquet(file := tmp_path / "people.parquet")
    in_memory = shadowprice.allocate(shop_run, people, 40_000)
    little_memory()
    plan = shadowprice.allocate(shop_run, file, 40_000, out=tmp_path / "plan.csv")
    assert len(plan.audience.knapsack.sizes) == 3
    assert plan.summary() == in_memory.summary() | {"notices": plan.summary()["notices"]}
    listed = pd.read_csv(tmp_path / "plan.csv")
    assert listed["customer_id"].tolist() == people["customer_id"].tolist()
    assert Counter(listed["treatment"]) == Counter(plan.mix)
    assert 39_999 < listed["expected_cost"].sum() <= 40_000.000_1
    whole = Knapsack.of(plan.audience.predictions).plan(40_000)
    assert (whole.arm != plan.arm).sum() <= 3
    assert f"{people['age'].isna().sum():,} in 'age'" in said(plan.notices)


def test_an_error_in_a_later_piece_names_the_files_own_row(shop_run, people):
    spoilt = people.astype({"average_basket": object})
    spoilt.loc[66_000, "average_basket"] = "plenty"
    with pytest.raises(InputError, match=r"data row 66001 \('plenty'\)"):
        shadowprice.predict(shop_run, spoilt)


def test_a_piece_is_read_by_the_whole_tables_spelling(tmp_path):
    rows = ["01/02/2024;1,234"] * 5 + ["25/02/2024;0,5"]
    (tmp_path / "dates.csv").write_text("\n".join(["sent;amount", *rows]))
    first = read_table(tmp_path / "dates.csv").pieces(2)[0]
    assert first.days("sent").tolist() == [19_754] * 2
    assert first.numbers("amount").tolist() == [1.234] * 2
    (tmp_path / "mixed.csv").write_text(
        'id,amount,share\n1,"0,5","0,1"\n2,"0,25","0,2"\n3,1.234,"0,3"'
    )
    assert read_table(tmp_path / "mixed.csv").pieces(2)[1].numbers("amount").tolist() == [1_234]


def test_pieces_read_straight_from_shards_are_the_tables_own(tmp_path):
    table = toy(1_000).assign(row=range(1_000))
    table.to_parquet(tmp_path / "people", partition_cols="city", row_group_size=100)
    whole, lazy = (read(tmp_path / "people") for read in (read_table, read_lazily))
    for ours, theirs in zip(lazy.pieces(170), whole.pieces(170), strict=True):
        assert ours.cells.equals(theirs.cells)
    assert lazy.fingerprint == whole.fingerprint


def test_shards_that_differ_in_their_columns_are_read_alike_in_pieces(tmp_path):
    shards = {
        "city=Bonn/a": {"id": [1, 2, 3], "x": [0.5, 1, 2], "file_row_number": [2, 0, 7]},
        "city=12/b": {"ID": ["a", "b"], "X": [3, 4]},
        "city=12/c": {"x": [5.0]},
        "city=12/_temporary/c": {"x": [5.0]},
    }
    for name, columns in shards.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pd.DataFrame(columns).to_parquet(tmp_path / f"{name}.parquet")
    whole, lazy = (read(tmp_path) for read in (read_table, read_lazily))
    assert whole.n_rows == 6
    assert [x.cells for x in lazy.pieces(2)] == [x.cells for x in whole.pieces(2)]
