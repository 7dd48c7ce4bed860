import json
import os
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import shadowprice
from shadowprice.cli import main
from shadowprice.data.simulator import simulate
from tests.helpers import SHOP

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shop_run(tmp_path_factory):
    """The folder of a run on the simulated shop."""
    folder = tmp_path_factory.mktemp("runs") / "shop"
    experiment, log = simulate("experiment", 12_000, 7).table, simulate("log", 50_000, 7).table
    shadowprice.train(experiment, log, **SHOP, out=folder)
    return folder


@pytest.fixture(scope="session")
def shop_audience():
    return simulate("audience", 8_000, 7)


@pytest.fixture(scope="session")
def real_data():
    if "SHADOWPRICE_DATA" not in os.environ:
        pytest.skip("SHADOWPRICE_DATA is not set")
    return Path(os.environ["SHADOWPRICE_DATA"]).resolve()


@pytest.fixture(scope="session")
def hillstrom(real_data):
    return pd.read_csv(real_data / "hillstrom" / "hillstrom.csv")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["shadowprice", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def result(command):
    def result(line):
        code, out, err = command(f"{line} --json")
        assert code == 0, err
        return json.loads(out)

    return result
