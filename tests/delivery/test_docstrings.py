"""The example in each verb's docstring runs, and gives what it shows."""

import doctest

import pytest

import shadowprice


@pytest.mark.parametrize("name", [name for name in dir(shadowprice) if name != "InputError"])
def test_the_example_runs(name, result):
    result("samples")
    text = getattr(shadowprice, name).__doc__
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    )
    assert outcome.attempted
    assert not outcome.failed
