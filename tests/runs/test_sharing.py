import json
import zipfile

import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.conversion.simulator import simulate_impressions
from shadowprice.options.offline_eval import Stakes
from tests.runs.test_stored import PEOPLE, STORED


def handed_over(name, tmp_path, **options):
    lost = shadowprice.export_run(STORED / name, tmp_path / "run.zip", **options)
    shadowprice.import_run(tmp_path / "run.zip", tmp_path / name)
    names = set(zipfile.ZipFile(tmp_path / "run.zip").namelist())
    return shadowprice.load(tmp_path / name), lost, names


@pytest.mark.parametrize("name", ["uplift", "conversion", "evaluation", "bidding", "simulation"])
def test_an_export_with_rows_is_the_whole_run(name, tmp_path):
    _, lost, names = handed_over(name, tmp_path, with_rows=True)
    assert lost is None and names == {x.name for x in (STORED / name).iterdir()}
    for file in names - {"run.json"}:
        assert (tmp_path / name / file).read_bytes() == (STORED / name / file).read_bytes()


def test_without_rows_a_run_makes_the_same_list_and_claims_no_interval(tmp_path):
    run, lost, names = handed_over("uplift", tmp_path)
    assert names == {"run.json", "weights.safetensors", "history.parquet", "snapshots.json"}
    assert "no interval" in lost
    terms = {"rules": ["count of big <= 4"], "margin": 0.5, "revenue_is": "gross", "explore": 0.1}
    for options in ({}, terms):
        bare, whole = (
            shadowprice.allocate(x, PEOPLE, 60, **options) for x in (run, STORED / "uplift")
        )
        lists = (x.table.drop(columns="plan_extra_revenue", errors="ignore") for x in (bare, whole))
        assert next(lists).equals(next(lists))
        assert (bare.extra_revenue.low, bare.verdict) == (None, "no-evidence")
        assert "exported without" in bare.explanation
        assert "exported without" in shadowprice.report(bare)
    assert shadowprice.allocate(run, PEOPLE, revenue_goal=50).advice.doubt == "no-interval"
    assert {x.measured_return for x in shadowprice.explain(bare).segments} == {None}
    with pytest.raises(InputError, match="--with-rows"):
        shadowprice.evaluate(run, 1)


def test_without_rows_a_conversion_run_holds_no_id(tmp_path):
    run, _, names = handed_over("conversion", tmp_path)
    assert names == {"run.json", "weights.safetensors"}
    known = shadowprice.load(STORED / "conversion").record.encoder.ids[0].levels
    assert known and not any(f'"{x}"' in run.record.model_dump_json() for x in known)
    assert shadowprice.predict(run, STORED / "impressions.csv")["cvr"].between(0, 1).all()
    with pytest.raises(InputError, match="--with-rows"):
        shadowprice.audit(run)


def test_a_few_customers_ids_are_withheld_too(tmp_path):
    table = simulate_impressions(3_000).table.assign(
        user_id=lambda x: "U-" + (x.index % 9).astype(str)
    )
    shadowprice.cvr(
        table, click="click", conversion="conversion", features="user_id", out=tmp_path / "a"
    )
    shadowprice.export_run(tmp_path / "a", tmp_path / "a.zip")
    assert b"u-1" in (tmp_path / "a" / "run.json").read_bytes()
    assert b"u-1" not in zipfile.ZipFile(tmp_path / "a.zip").read("run.json").lower()


def test_without_rows_an_evaluation_keeps_its_decision_and_a_bidder_its_bids(tmp_path):
    run, _, names = handed_over("evaluation", tmp_path)
    assert "scores.safetensors" not in names
    assert run.decide() == shadowprice.load(STORED / "evaluation").decide()
    with pytest.raises(InputError, match="--with-rows"):
        run.decide(Stakes(tolerance=0.5))
    run, _, names = handed_over("bidding", tmp_path)
    bids = [
        shadowprice.bid_score(x, STORED / "auctions.csv", 99) for x in (run, STORED / "bidding")
    ]
    assert "bids.parquet" not in names and bids[0].table.equals(bids[1].table)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("../outside.json", b"{}", "not a whole export"),
        ("weights.safetensors", b"changed", "damaged: weights"),
        ("run.json", json.dumps({"format": 2}), "newer Shadowprice"),
    ],
)
def test_a_changed_export_is_refused_and_leaves_nothing(tmp_path, name, content, message):
    files = {x.name: x.read_bytes() for x in (STORED / "uplift").iterdir()} | {name: content}
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for member in files.items():
            archive.writestr(*member)
    with pytest.raises(InputError, match=message):
        shadowprice.import_run(tmp_path / "run.zip", tmp_path / "run")
    assert [x.name for x in tmp_path.iterdir()] == ["run.zip"]


def test_the_commands_export_import_and_delete_only_runs(command, result, tmp_path):
    assert "no interval" in result(f"export {STORED / 'uplift'} --out a.zip")["without_rows"]
    assert result("import a.zip --out copy") == {"run": "copy"}
    (tmp_path / "copy" / "plan.parquet").touch()
    for line in ("delete copy", "delete .", "import a.zip --out copy"):
        assert command(line)[0] == 2
    (tmp_path / "copy" / "plan.parquet").unlink()
    (tmp_path / "copy" / "run.json").write_text("{")
    result("delete copy")
    assert [x.name for x in tmp_path.iterdir()] == ["a.zip"]
