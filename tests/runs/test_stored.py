"""What a release stored opens whole, and gives the numbers that it gave then."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
from pandas import json_normalize

import shadowprice
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.scenarios import Scenario

STORED = Path(__file__).parents[1] / "format_1"
PEOPLE = STORED / "people.csv"


def uplift():
    run = shadowprice.load(STORED / "uplift")
    return {
        "scores": shadowprice.predict(run, PEOPLE).head(5).to_dict(),
        "a_head": shadowprice.evaluate(run, 1.5).summary(),
        "plan": shadowprice.allocate(run, PEOPLE, 60).summary(),
        "gates": float(run.gates.gates.mean()),
        "epochs": len(run.history),
    }


def trees():
    return shadowprice.predict(STORED / "trees", PEOPLE).head(5).to_dict()


def scenario():
    files = [STORED / "scenario.json"]
    saved = Scenario.read_file(files[0])
    plan = shadowprice.allocate(STORED / "uplift", PEOPLE, saved.budget, rules=saved.terms.rules)
    return {
        "judgement": asdict(saved.recommendation),
        "mix": plan.mix,
        "margin": asdict(saved.margin),
    }


def comparison():
    return {
        x.name: x.extra_revenue for x in Comparison.read(STORED / "comparison").league.standings
    }


def conversion():
    rates = shadowprice.predict(STORED / "conversion", STORED / "impressions.csv")
    audit = shadowprice.audit(STORED / "conversion")
    return rates.head(5).to_dict() | {space: asdict(x.ratio) for space, x in audit.items()}


def evaluation():
    decision = shadowprice.load(STORED / "evaluation").decide()
    return {"verdict": decision.verdict, **{x.name: asdict(x) for x in decision.candidates}}


def bidding():
    bids = shadowprice.bid_score(STORED / "bidding", STORED / "auctions.csv", 100)
    return bids.table.head(5).to_dict() | {"spend": bids.spend}


def simulation():
    run = shadowprice.load(STORED / "simulation")
    figures = run.record.model_dump(include={"budget", "optimum", "methods"})
    return figures | {name: len(table) for name, table in run.tables.items()}


KINDS = (uplift, trees, scenario, comparison, conversion, evaluation, bidding, simulation)


def numbers(figures):
    flat = json_normalize(json.loads(json.dumps(figures))).iloc[0].items()
    return {k: x for k, x in flat if not k.endswith(("notices", "explanation"))}


@pytest.mark.recorded
@pytest.mark.parametrize("kind", KINDS)
def test_format_1_gives_the_numbers_that_it_gave_when_saved(kind):
    recorded = json.loads((STORED / "numbers.json").read_text())[kind.__name__]
    found = numbers(kind())
    for name, value in numbers(recorded).items():
        is_rounded = isinstance(value, float)
        assert found[name] == (pytest.approx(value, 1e-4, 1e-6) if is_rounded else value), name
