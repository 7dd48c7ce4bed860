import json
import os
import shutil

import pytest
import safetensors.numpy

import shadowprice
from shadowprice import InputError
from tests.helpers import TOY, TOY_PRICES, toy
from tests.runs.test_stored import STORED


def test_a_saved_run_gives_the_same_numbers(tmp_path):
    table = toy(600)
    run = shadowprice.train(table, toy(seed=1), **TOY, arm_cost=TOY_PRICES, out=tmp_path / "run")
    assert shadowprice.predict(tmp_path / "run", table).equals(shadowprice.predict(run, table))
    assert shadowprice.evaluate(tmp_path / "run", 1) == shadowprice.evaluate(run, 1)
    assert {path.suffix for path in (tmp_path / "run").iterdir()} == {
        ".json",
        ".safetensors",
        ".parquet",
    }


@pytest.mark.parametrize(("kind", "file"), [("evaluation", "scores"), ("conversion", "weights")])
def test_a_run_that_is_saved_again_keeps_the_stored_tensor_names(tmp_path, kind, file):
    shadowprice.load(STORED / kind).save(tmp_path / kind)
    before, after = (
        safetensors.numpy.load_file(folder / kind / f"{file}.safetensors")
        for folder in (STORED, tmp_path)
    )
    assert after.keys() == before.keys()


@pytest.mark.parametrize("name", ["run.json", "weights.safetensors", "evidence.parquet"])
def test_a_truncated_run_is_named(shop_run, tmp_path, name):
    copy = shutil.copytree(shop_run, tmp_path / "copy")
    os.truncate(copy / name, 300)
    with pytest.raises(InputError, match=f"damaged: {name}"):
        shadowprice.load(copy)


def test_a_newer_format_asks_for_an_upgrade(shop_run, tmp_path):
    manifest = shutil.copytree(shop_run, tmp_path / "copy") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="newer Shadowprice"):
        shadowprice.load(manifest.parent)


def test_saving_replaces_only_a_run_and_only_on_request(shop_run, tmp_path):
    run = shadowprice.load(shop_run)
    folder = tmp_path / "run"
    run.save(folder)
    with pytest.raises(InputError, match="already holds a run"):
        run.save(folder)
    run.save(folder, overwrite=True)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        run.save(folder, overwrite=True)
    with pytest.raises(InputError, match="is not a run"):
        run.save(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
