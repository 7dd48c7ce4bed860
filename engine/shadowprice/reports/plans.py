"""A plan's figures as tables of text, for the page, the command line and the report alike."""

import pandas as pd

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.planning.explanation import Explanation
from shadowprice.planning.figures import AllocationFigures, Exploration
from shadowprice.planning.results import Results
from shadowprice.planning.rules_effect import RulesEffect
from shadowprice.planning.scenarios import ScenarioComparison
from shadowprice.planning.wording import Units, amount, people, with_range


def brief(interval: Interval | None) -> str:
    return with_range(interval).replace("95% interval ", "") if interval else "not measured"


def mix_table(plan: AllocationFigures) -> pd.DataFrame:
    rows = [(label, f"{n:,}", f"{n / plan.rows:.1%}") for label, n in plan.mix.items()]
    return pd.DataFrame(rows, columns=["Offer", "People", "Share"])


def rules_table(plan: AllocationFigures) -> pd.DataFrame:
    rows = [
        (x.rule, "–" if x.shadow_price is None else amount(x.shadow_price), amount(x.revenue_lost))
        for x in plan.rules
    ]
    return pd.DataFrame(rows, columns=["Rule", "Shadow price", "Predicted loss"])


def rules_sentence(effect: RulesEffect, units: Units) -> str:
    change = effect.change
    text = f"Against the same budget without the rules, this plan {units.moves(change)}."
    if effect.predicted_loss is not None:
        text += f" The model predicts that they cost {units.loses(effect.predicted_loss)}."
    if change.low is not None and change.estimate > 0:
        cause = "within the noise" if change.low <= 0 else "noise, or a fault in the model"
        text += f" Rules only remove choices: the better result is {cause}."
    return text


def outcomes_table(plan: AllocationFigures) -> pd.DataFrame:
    rows = [(name, brief(change)) for name, change in plan.outcomes.items()]
    return pd.DataFrame(rows, columns=["Outcome", "Change from this plan"])


def slice_sentence(found: Exploration, units: Units) -> str:
    get = "gets" if found.people == 1 else "get"
    text = (
        f"{people(found.people)} {get} an offer at random. Four times in five, that finds an "
        f"effect on {units.outcome} of {amount(found.detects)} per customer."
    )
    if found.revenue_lost is not None:
        text += f" It is predicted to cost {units.loses(found.revenue_lost)}."
    return text


def segments_table(found: Explanation, units: Units) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Segment": x.name,
            "People": f"{sum(x.mix.values()):,}",
            "With an offer": f"{1 - next(iter(x.mix.values())) / sum(x.mix.values()):.0%}",
            "Offers": _shares(x.mix),
            f"Predicted {units.spend}": amount(x.spend),
            f"Predicted {units.gain}": amount(x.extra_revenue),
            "Measured return": brief(x.measured_return),
        }
        for x in found.segments
    )


def drivers_table(found: Explanation) -> pd.DataFrame:
    rows = [(name, f"{share:.0%}") for name, share in found.drivers.items() if share >= 0.005]
    return pd.DataFrame(rows[:10], columns=["Feature", "Choices that depend on it"])


def tree_table(found: Explanation) -> pd.DataFrame:
    rows = [
        (" and ".join(x.conditions) or "everyone", f"{sum(x.mix.values()):,}", _shares(x.mix))
        for x in found.tree
    ]
    return pd.DataFrame(rows, columns=["If", "People", "Then"])


def tree_sentence(found: Explanation, units: Units) -> str:
    if not found.tree:
        return "No small tree can keep the business rules."
    text = "Where a rule has several offers, they are given at random."
    if found.tree_loses is not None:
        lost = units.loses(found.tree_loses)
        text += f" In place of the list, these rules are predicted to lose {lost}."
    return text


def _shares(mix: dict[str, int]) -> str:
    ranked = sorted(mix.items(), key=lambda item: -item[1])
    total = sum(mix.values())
    return ", ".join(f"{label} ({n / total:.0%})" for label, n in ranked if n > 0.005 * total)


def scenarios_table(found: ScenarioComparison) -> pd.DataFrame:
    has_profit = any(x.profit for x in found.plans.values())
    first, units = next(iter(found.plans)), found.units
    return pd.DataFrame(
        {
            "Plan": name,
            **({"Profit": brief(x.profit)} if has_profit else {}),
            units.spend_title: amount(x.spend.estimate),
            units.gain_title: brief(x.extra_revenue),
            f"Change in {units.spend}": "–" if name == first else brief(x.spend_change),
            f"Further {units.gain}": "–" if name == first else brief(x.revenue_change),
        }
        for name, x in found.plans.items()
    )


def moves_table(found: ScenarioComparison) -> pd.DataFrame:
    rows = [
        (name, before, after, n)
        for name, x in found.plans.items()
        for before, row in x.moves.items()
        for after, n in row.items()
        if n and before != after
    ]
    return pd.DataFrame(rows, columns=["Plan", "From", "To", "People"])


def titled_results(found: Results) -> tuple[dict[str, float], dict[str, Interval | None]]:
    """What was promised, and what was realised."""
    units = found.units
    titles = {
        "revenue": f"Total {units.outcome}",
        "spend": units.spend_title,
        "extra_revenue": units.gain_title,
    }
    promised = {titles[name]: total for name, total in found.promised.items()}
    return promised, {titles[name]: total for name, total in found.realised.items()}


def results_table(promised: dict[str, float], realised: dict[str, Interval | None]) -> pd.DataFrame:
    rows = [
        (title, amount(promised[title]) if title in promised else "–", brief(total))
        for title, total in realised.items()
    ]
    return pd.DataFrame(rows, columns=["Figure", "Promised", "Realised"])
