"""A plan's report."""

from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.data.parsing import today
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import UNMEASURED, Units, people, with_range
from shadowprice.reports import html, plans
from shadowprice.reports.cards import plan_card
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRecord


def plan_report(plan: Allocation, current: str | None) -> str:
    record = plan.run_record
    units = plan.units
    price = f"Shadow price (λ*): by the model, {units.one_more} {units.moves(plan.shadow_price)}."
    if plan.marginal_return:
        price += f" The experiment measures {with_range(plan.marginal_return)}."
    figures = [
        f"{units.spend_title}: {with_range(plan.spend)}.",
        f"{units.gain_title}: {with_range(plan.extra_revenue)}.",
        price,
    ]
    if plan.rules_effect:
        figures.append(plans.rules_sentence(plan.rules_effect, units))
    if plan.exploration:
        figures.append(plans.slice_sentence(plan.exploration, units))
    recommendation = plan.recommend(current)
    notices = dict.fromkeys([*plan.notices, *record.notices])
    rest = [notice.text for notice in notices if notice not in recommendation.notices]
    return html.render(
        f"A budget of {units.budget(plan.budget)} {units.among} {people(plan.rows)}",
        [plan_card("Recommendation", recommendation)],
        html.curve_chart(
            f"{units.gain_title} by budget", plan.curve, plan.budget, plan.break_even_line
        ),
        {
            "Figures": figures,
            "Who gets what": plans.mix_table(plan),
            "Rules": plans.rules_table(plan),
            "Other outcomes": plans.outcomes_table(plan),
            "Notes from the checks": rest if notices else ["They found nothing to report."],
            "Assumptions": _assumptions(record, plan.terms, plan.margin, units)
            + ([] if plan.run.is_measured else [UNMEASURED[record.basis]]),
            "Provenance": _provenance(record, plan.audience_file),
        },
    )


def _assumptions(
    record: UpliftRecord, terms: PlanTerms, margin: Margin | None, units: Units
) -> list[str]:
    revenue = units.outcome
    if sent := record.last_sent:
        age = f"was last sent on {sent}, {(today() - sent).days:,} days ago"
    else:
        age = "has no dates"
    lines = [
        f"People still behave as they did in the {record.basis}, which {age}."
        if record.basis != "scores"
        else "The scores are right, in the outcome's own units.",
        f"Only the outcome window that '{revenue}' covered is counted. What merely moved into "
        "or out of it counts as an effect, and later effects do not.",
        "One person's offer has no effect on another person.",
    ]
    if not margin:
        lines.append(f"The {units.gain} is not profit.")
    return lines + price_sentences(terms, margin, revenue)


def price_sentences(terms: PlanTerms, margin: Margin | None, outcome: str) -> list[str]:
    lines = []
    if margin:
        if margin.value is not None:
            lines.append(f"One unit of '{outcome}' is worth {margin.value:,g}.")
        taken = "already has" if margin.revenue_is == "net" else "does not have"
        lines.append(
            f"The margin is {margin.share:.1%}, and '{outcome}' {taken} the cost taken off."
        )
    lines += [f"The price of '{label}' is now {x:g}." for label, x in terms.arm_cost.items()]
    lines += [f"The price of '{label}' is in '{x}'." for label, x in terms.cost_column.items()]
    lines += [f"We pay {x:.0%} of the cost of '{label}'." for label, x in terms.cost_share.items()]
    return lines + [
        f"'{label}' costs {x:g} more a person." for label, x in terms.extra_cost.items()
    ]


def _provenance(record: UpliftRecord, audience: DataFile | None) -> list[str]:
    files = {"Log": record.log, record.basis.title(): record.experiment, "Audience": audience}
    settings = record.settings
    version = record.versions["shadowprice"]
    verb, how = "Trained", f"the method {settings.method} and the seed {settings.seed}"
    if record.is_adopted:
        verb, how = "Adopted", f"scores from {record.learner or 'another model'}"
    return [
        f"{verb} on {record.created:%Y-%m-%d} by Shadowprice {version}, with {how}.",
        *(
            f"{role}: {x.name}, {x.rows:,} rows, SHA-256 {x.sha256[:16]}."
            for role, x in files.items()
            if x
        ),
    ]
