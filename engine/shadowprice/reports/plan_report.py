"""A plan's report."""

from datetime import date

from shadowprice.planning.allocation import Allocation
from shadowprice.planning.review import judge
from shadowprice.planning.wording import amount, with_range
from shadowprice.reports import html, plans
from shadowprice.reports.cards import plan_card
from shadowprice.runs.records import DataFile


def plan_report(plan: Allocation, current: str | None) -> str:
    campaign, record = plan.campaign, plan.campaign.run.record
    revenue, slope = record.roles.revenue, plan.marginal_return
    break_even = campaign.break_even_line(plan.margin) if plan.margin else None
    figures = [
        f"Spend: {with_range(plan.spend)}.",
        f"Extra {revenue}: {with_range(plan.extra_revenue)}.",
        f"Shadow price (λ*): by the model, 1 more of budget earns {amount(plan.shadow_price)}."
        + (f" The experiment measures {with_range(slope)}." if slope else ""),
        *([plans.slice_sentence(plan.exploration, revenue)] if plan.exploration else []),
    ]
    checks = dict.fromkeys(notice.text for notice in (*plan.notices, *record.notices))
    return html.render(
        f"A budget of {amount(plan.budget)} for {plan.rows:,} people",
        [plan_card("Recommendation", judge(plan, current))],
        html.curve_chart(f"Extra {revenue} by budget", campaign.curve, plan.budget, break_even),
        {
            "Figures": figures,
            "Who gets what": plans.mix_table(plan),
            "Rules": plans.rules_table(plan),
            "Other outcomes": plans.outcomes_table(plan),
            "Checks": [*checks] or ["They found nothing to report."],
            "Assumptions": _assumptions(plan),
            "Provenance": _provenance(plan),
        },
    )


def _assumptions(plan: Allocation) -> list[str]:
    record, margin, terms = plan.campaign.run.record, plan.margin, plan.campaign.terms
    sent, revenue = record.last_sent, record.roles.revenue
    age = (
        f"was last sent on {sent}, {(date.today() - sent).days:,} days ago"
        if sent
        else "has no dates"
    )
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


def _provenance(plan: Allocation) -> list[str]:
    record, table = plan.campaign.run.record, plan.campaign.audience.table
    files = {
        "Experiment": record.experiment,
        "Log": record.log,
        "Audience": DataFile.of(table) if table else None,
    }
    settings, version = record.settings, record.versions["shadowprice"]
    return [
        f"Trained on {record.created:%Y-%m-%d} by Shadowprice {version}, with the method "
        f"{settings.method} and the seed {settings.seed}.",
        *(
            f"{role}: {x.name}, {x.rows:,} rows, SHA-256 {x.sha256[:16]}."
            for role, x in files.items()
            if x
        ),
    ]
