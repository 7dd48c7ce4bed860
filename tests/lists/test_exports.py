"""What a run that is handed on reveals, and whether it is the run that was made."""

import json
import re
import shutil
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import shadowprice
from shadowprice import InputError
from tests.lists.shop import ROLES, customers, with_outcomes
from tests.runs.test_stored import STORED


@pytest.mark.parametrize("options", [{}, {"method": "lgbm-s", "strata": "income"}])
def test_an_export_holds_no_value_of_one_customer(tmp_path, options):
    table = with_outcomes(customers(1_000)).assign(sales=lambda x: x["sales"] + x["income"] / 7e3)
    table.loc[7, "income"], table.loc[8, "sales"] = 987_654.25, 54_321.75
    shadowprice.train(table, **ROLES, **options, epochs=1, out=tmp_path / "run")
    assert "reveals" not in shadowprice.export_run(tmp_path / "run", tmp_path / "run.zip")

    archive = zipfile.ZipFile(tmp_path / "run.zip")
    text = archive.read("run.json").decode()
    numbers = np.array(re.findall(r"-?\d+\.\d{2,}", text), float)
    assert '"name": "income"' in text
    own = table[["income", "sales"]].to_numpy().ravel()
    assert not np.isin(np.float32(own), np.float32(numbers)).any()
    assert numbers.max() < 10_000 and not re.search("54,321|98[78],", text)

    stored = safetensors.numpy.load(archive.read("weights.safetensors"))
    trees = b"".join(x.tobytes() for name, x in stored.items() if name.endswith(" all")).decode()
    thresholds = np.array(" ".join(re.findall("threshold=(.*)", trees)).split(), float)
    assert len(thresholds) or not options
    assert 64 * thresholds == pytest.approx((64 * thresholds).round(), abs=1e-4)


def test_the_export_of_an_older_run_says_what_it_reveals(tmp_path):
    assert "least and greatest" in shadowprice.export_run(STORED / "uplift", tmp_path / "run.zip")


def test_a_new_run_cannot_lose_its_seal(saved, tmp_path):
    manifest = shutil.copytree(saved / "run", tmp_path / "run") / "run.json"
    record = json.loads(manifest.read_text())
    del record["seal"]
    manifest.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"damaged: run\.json"):
        shadowprice.load(manifest.parent)
    assert "seal" not in json.loads((STORED / "uplift" / "run.json").read_text())
    assert shadowprice.load(STORED / "uplift").has_rows
