"""A plan's report."""

from datetime import date

from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import amount, with_range
from shadowprice.reports import html, plans
from shadowprice.reports.cards import plan_card
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRecord


def plan_report(plan: Allocation, current: str | None) -> str:
    record = plan.run_record
    revenue = plan.revenue_column
    price = f"Shadow price (λ*): by the model, 1 more of budget earns {amount(plan.shadow_price)}."
    if plan.marginal_return:
        price += f" The experiment measures {with_range(plan.marginal_return)}."
    figures = [
        f"Spend: {with_range(plan.spend)}.",
        f"Extra {revenue}: {with_range(plan.extra_revenue)}.",
        price,
    ]
    if plan.exploration:
        figures.append(plans.slice_sentence(plan.exploration, revenue))
    checks = dict.fromkeys(notice.text for notice in (*plan.notices, *record.notices))
    return html.render(
        f"A budget of {amount(plan.budget)} for {plan.rows:,} people",
        [plan_card("Recommendation", plan.recommend(current))],
        html.curve_chart(
            f"Extra {revenue} by budget", plan.curve, plan.budget, plan.break_even_line
        ),
        {
            "Figures": figures,
            "Who gets what": plans.mix_table(plan),
            "Rules": plans.rules_table(plan),
            "Other outcomes": plans.outcomes_table(plan),
            "Checks": [*checks] or ["They found nothing to report."],
            "Assumptions": _assumptions(record, plan.terms, plan.margin),
            "Provenance": _provenance(record, plan.audience_file),
        },
    )


def _assumptions(record: UpliftRecord, terms: PlanTerms, margin: Margin | None) -> list[str]:
    revenue = record.roles.revenue
    if sent := record.last_sent:
        age = f"was last sent on {sent}, {(date.today() - sent).days:,} days ago"
    else:
        age = "has no dates"
    lines = [
        f"People still behave as they did in the experiment, which {age}.",
        f"Only the outcome window that '{revenue}' covered is counted. Purchases that were merely "
        "brought forward into it count as extra, and later effects do not.",
        "One person's offer has no effect on another person.",
    ]
    if margin:
        taken = "already has" if margin.revenue_is == "net" else "does not have"
        lines.append(
            f"The margin is {margin.share:.1%}, and '{revenue}' {taken} the cost taken off."
        )
    else:
        lines.append(f"No margin was given, so extra {revenue} is not profit.")
    lines += [f"The price of '{label}' is now {x:g}." for label, x in terms.arm_cost.items()]
    lines += [f"We pay {x:.0%} of the cost of '{label}'." for label, x in terms.cost_share.items()]
    return lines + [
        f"'{label}' costs {x:g} more a person." for label, x in terms.extra_cost.items()
    ]


def _provenance(record: UpliftRecord, audience: DataFile | None) -> list[str]:
    files = {"Experiment": record.experiment, "Log": record.log, "Audience": audience}
    settings = record.settings
    version = record.versions["shadowprice"]
    return [
        f"Trained on {record.created:%Y-%m-%d} by Shadowprice {version}, with the method "
        f"{settings.method} and the seed {settings.seed}.",
        *(
            f"{role}: {x.name}, {x.rows:,} rows, SHA-256 {x.sha256[:16]}."
            for role, x in files.items()
            if x
        ),
    ]
