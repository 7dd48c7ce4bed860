import pytest

import shadowprice
from tests.lists.shop import ROLES, customers, with_outcomes


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A folder with the shop's `experiment.csv`, and the `run` that learnt from it."""
    folder = tmp_path_factory.mktemp("shop")
    with_outcomes(customers(3_000, 100)).to_csv(folder / "experiment.csv", index=False)
    shadowprice.train(folder / "experiment.csv", **ROLES, out=folder / "run")
    return folder


@pytest.fixture(scope="session")
def run(saved):
    return shadowprice.load(saved / "run")
