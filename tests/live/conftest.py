import numpy as np
import pytest

import shadowprice
from benchmarks import postgres as pg
from tests.helpers import TOY, TOY_PRICES, toy


def visitors(n=4_000, seed=1):
    rng = np.random.default_rng([seed, 5])
    people = toy(n, seed)[["x", "z", "city"]].assign(opted_out=rng.random(n) < 0.1)
    return people.assign(id=np.arange(n) + 10**6 * seed)


def visits(people):
    return [{"id": row.pop("id"), "features": row} for row in people.to_dict("records")]


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    """It holds a `run` at fixed prices, and a policy with a slice for 4,000 people."""
    folder = tmp_path_factory.mktemp("live")
    rows = toy(3_000).assign(id=range(3_000))
    run = shadowprice.train(rows, **TOY, arm_cost=TOY_PRICES, out=folder / "run")
    shadowprice.policy(run, visitors(), 6_000, explore=0.2, out=folder / "sliced.policy")
    return folder


@pytest.fixture(scope="package")
def sliced(folder):
    return shadowprice.load_policy(folder / "sliced.policy")


@pytest.fixture(scope="package")
def postgres():
    with pg.postgres() as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGPASSWORD", pg.PASSWORD)
        yield address
