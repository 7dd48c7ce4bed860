import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import shadowprice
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
def hillstrom():
    if "SHADOWPRICE_DATA" not in os.environ:
        pytest.skip("SHADOWPRICE_DATA is not set")
    return pd.read_csv(Path(os.environ["SHADOWPRICE_DATA"]) / "hillstrom" / "hillstrom.csv")
