"""The example in each verb's docstring runs, and gives what it shows."""

import doctest

import pytest

import shadowprice
from shadowprice.estimator import UpliftEstimator

VERBS = [getattr(shadowprice, name) for name in dir(shadowprice) if name != "InputError"]


@pytest.mark.parametrize("verb", [*VERBS, UpliftEstimator], ids=lambda verb: verb.__name__)
def test_the_example_runs(verb, result):
    result("samples")
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(verb.__doc__, {}, verb.__name__, None, 0)
    )
    assert outcome.attempted
    assert not outcome.failed
