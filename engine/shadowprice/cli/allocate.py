"""shadowprice allocate"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import shadowprice
from shadowprice.cli.options import (
    AsJson,
    Current,
    Device,
    Encoding,
    OutFile,
    People,
    Ray,
    RunFolder,
    by_label,
    number,
    passed_on,
)
from shadowprice.cli.output import finding_lines, progress_bars, show, table_lines

_AFTERWARDS = ("out", "explain", "by", "report", "save", "current")


def _each_offer(help: str) -> Any:
    return Option(metavar="LABEL=X", help=f"{help} Repeat it.")


def _read_while_importing(run: Path, people: Path, encoding: str | None) -> Any:
    """torch takes over a second to import, and only one core."""
    from shadowprice.data.reading import read_table
    from shadowprice.runs.folders import read_manifest

    read_manifest(run)  # A mistyped name should not have to wait for a large file.
    with ThreadPoolExecutor(1) as beside:
        table = beside.submit(read_table, people, encoding)
        import_module("torch")
    return table.result()


def allocate(
    run: RunFolder,
    people: People,
    out: OutFile,
    budget: Annotated[float | None, number("The whole spend on FILE's rows.")] = None,
    revenue_goal: Annotated[float | None, number("Or: the extra revenue to reach.")] = None,
    average_return: Annotated[float | None, number("Or: keep this return on all spend.")] = None,
    marginal_return: Annotated[float | None, number("Or: on the last unit spent.")] = None,
    most_profit: Annotated[bool, Option("--most-profit", help="Or: with --margin.")] = False,
    margin: Annotated[float | None, number("The share of a sale that is profit.")] = None,
    revenue_is: Annotated[
        str | None, Option(metavar="gross|net", help="Net has the offer's cost taken off already.")
    ] = None,
    rules: Annotated[
        list[str] | None,
        Option(
            "--rule",
            metavar="TEXT",
            help="Like 'count of voucher <= 500' or 'no offers where opt_out = yes'. Repeat it.",
        ),
    ] = None,
    arm_cost: Annotated[list[str] | None, _each_offer("A new price to us.")] = None,
    cost_share: Annotated[list[str] | None, _each_offer("The share of its cost we pay.")] = None,
    extra_cost: Annotated[list[str] | None, _each_offer("Added for each person.")] = None,
    explore: Annotated[float, number("The share of people who get an offer by lot.")] = 0,
    detect: Annotated[float | None, number("Or: the effect a head that they should find.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add segments, drivers and rules.")] = False,
    by: Annotated[str | None, Option(metavar="FEATURE", help="For those segments.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a report: .html.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save a scenario: .json.")] = None,
    current: Current = None,
    device: Device = "auto",
    ray: Ray = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write who gets which offer for a budget or a goal, and say what that will earn."""
    options = {name: x for name, x in passed_on(locals()).items() if name not in _AFTERWARDS}
    for name in ("arm_cost", "cost_share", "extra_cost"):
        options[name] = by_label(
            f"--{name.replace('_', '-')}", options[name], float, "'voucher=0.5'"
        )
    with progress_bars("Planning"):
        from shadowprice.data.writing import check_output, write_table

        check_output(out, people)
        options["people"] = people if ray else _read_while_importing(run, people, encoding)
        from shadowprice.api.reviewing import judge
        from shadowprice.reports import plans
        from shadowprice.reports.cards import plan_card
        from shadowprice.reports.wording import with_range
        from shadowprice.runs.scenarios import Scenario

        if report:
            check_output(report, suffixes=(".html",))
        if save:
            Scenario.check_destination(save)
        plan = shadowprice.allocate(**options)
        revenue, data = plan.campaign.run.record.roles.revenue, plan.summary()
        lines = [f"Wrote the plan for {plan.rows:,} people to {out}.", ""]
        lines += [f"{'Profit':<22}{with_range(plan.profit)}"] if plan.profit else []
        lines += finding_lines(plan) + table_lines(
            plans.rules_table(plan), plans.outcomes_table(plan)
        )
        lines += ["", plans.slice_sentence(plan.exploration, revenue)] if plan.exploration else []
        if current:
            data["review"] = asdict(judgement := judge(plan, current))
            lines += ["", plan_card("", judgement).text]
        if explain or by:
            data["explained"] = (found := shadowprice.explain(plan, by)).summary()
            lines += table_lines(
                plans.drivers_table(found), plans.segments_table(found), plans.tree_table(found)
            )
            lines.append(plans.tree_sentence(found, revenue))
        write_table(plan.cells(), out)
        if report:
            shadowprice.report(plan, report, current=current)
        if save:
            shadowprice.save_scenario(plan, save, current=current)
    show(as_json, data, lines, plan.notices)
