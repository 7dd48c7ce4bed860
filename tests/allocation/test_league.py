from dataclasses import replace

import pytest
import torch

from shadowprice.allocation.evaluation.league import rank
from shadowprice.allocation.solver.frontier import Predictions
from tests.allocation.test_policy_value import draw, guess


def test_a_winner_is_named_when_the_evidence_is_clear():
    evidence = draw(0, n=6_000)
    blind = replace(evidence, predictions=guess(torch.randn(6_000).double()))
    league = rank({"blind": [blind], "sighted": [evidence]}, "blind")
    assert league.winner == "sighted"
    assert league.standings[0].gain_over_reference.low > 0
    assert league.standings[0].relative_eom.low > 1


def test_the_luckiest_of_many_equals_is_seldom_called_better():
    claims = 0
    for seed in range(20):
        evidence = draw(seed, n=500)
        entries = {
            str(i): [replace(evidence, predictions=guess(torch.randn(500).double()))]
            for i in range(8)
        }
        league = rank(entries, "0")
        claims += bool(league.winner) or any(
            x.gain_over_reference.low > 0 for x in league.standings
        )
    assert claims <= 2

    def margin(league):
        gain = next(x.gain_over_reference for x in league.standings if x.name == "1")
        return gain.high - gain.estimate

    # Seven comparisons at once take 2.69 standard errors, where one takes 1.96.
    pair = rank({name: entries[name] for name in "01"}, "0")
    assert margin(league) / margin(pair) == pytest.approx(2.69 / 1.96, rel=0.01)


def test_underestimating_costs_earns_nothing():
    evidence = draw(0, n=6_000)
    cheat = Predictions(evidence.predictions.revenue, evidence.predictions.cost / 1.8)
    league = rank({"honest": [evidence], "cheat": [replace(evidence, predictions=cheat)]}, "honest")
    assert league.winner is None
    assert league.standings[0].extra_revenue == pytest.approx(
        league.standings[1].extra_revenue, rel=0.02
    )
