"""Running totals that include the conversion, in simulated impressions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from shadowprice.conversion.impressions import prepare_impressions
from shadowprice.data.io.reading import read_table
from shadowprice.options.conversion import ConversionRoles
from tests.helpers import feature_names, said

N = 20_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    earlier, stock = rng.poisson(1.5, N), rng.poisson(2, N)
    click = rng.random(N) < 0.3
    conversion = click & (stock > 0) & (rng.random(N) < expit(-2.3 + 0.6 * earlier))
    orders = earlier + conversion
    columns = {
        "click": click,
        "conversion": conversion,
        "stock": stock,
        "orders": earlier,
        "lifetime_orders": orders,
        "lifetime_spend": rng.gamma(4 * orders, 10),
        "f1": np.where(orders > 0, orders, np.nan),
    }
    return read_table(pd.DataFrame(columns))


def prepared(table, **roles):
    roles = ConversionRoles(click="click", conversion="conversion", **roles)
    return prepare_impressions(table, roles)


def test_totals_that_include_the_conversion_are_left_out_and_honest_counts_stay(table):
    data = prepared(table)
    assert feature_names(data) == ["orders", "stock"]
    assert "name it in --features" in said(data.notices)


def test_a_named_total_stays_with_a_warning(table):
    data = prepared(table, features=["lifetime_orders"])
    assert feature_names(data) == ["lifetime_orders"]
    assert "stays because you named it" in said(data.notices)
