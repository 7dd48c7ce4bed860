import json
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

import shadowprice
from shadowprice.cli import main
from shadowprice.data.randomisation import predictors
from shadowprice.data.simulator import simulate
from tests.helpers import SHOP

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--float32", action="store_true", help="As on a processor without bfloat16.")
    parser.addoption(
        "--reseed", type=int, default=0, metavar="N", help="Draw other random numbers."
    )


def pytest_configure(config):
    """No test may pass by luck, so none may depend on the precision or on its seed."""
    if config.getoption("float32"):
        flags = {**torch.cpu.get_capabilities(), "avx512_bf16": False, "amx_bf16": False}
        torch.cpu.get_capabilities = lambda: flags
    if shift := config.getoption("reseed"):
        default_rng, manual_seed = np.random.default_rng, torch.manual_seed

        def other_rng(seed=None):
            is_fixed = isinstance(seed, int | np.integer | list)
            return default_rng([*np.atleast_1d(seed), 0, shift] if is_fixed else seed)

        # One clean table in 200 is questioned, and the tests draw hundreds.
        predictors.QUESTION_LEVEL = predictors._PAIR_LEVEL = 1e-5
        np.random.default_rng = other_rng
        torch.manual_seed = lambda seed: manual_seed(seed + 7_919 * shift)


def pytest_runtest_setup(item):
    is_changed = item.config.getoption("reseed") or item.config.getoption("float32")
    if item.get_closest_marker("recorded") and item.config.getoption("reseed"):
        pytest.skip("It needs the usual seeds and levels")
    if item.get_closest_marker("across_processes") and is_changed:
        pytest.skip("Other processes keep the usual seeds and precision")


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
