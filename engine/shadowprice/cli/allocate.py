"""shadowprice allocate"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Annotated

from pydantic import Field

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import figure_lines, progress_bars, show, table_lines
from shadowprice.options.option import Hint
from shadowprice.options.planning import AllocateOptions
from shadowprice.options.shared import WithCurrentPolicy
from shadowprice.options.types import FilePath, Source


class _Afterwards(WithCurrentPolicy):
    """In Python, these are verbs of their own that take the plan."""

    explain: bool = Field(default=False, description="Add segments, drivers and rules.")
    by: Annotated[str | None, Hint(metavar="COL")] = Field(
        default=None, description="The audience's column for those segments."
    )
    report: FilePath | None = Field(default=None, description="Write a report: .html.")
    save: FilePath | None = Field(default=None, description="Save a scenario: .json.")


class AllocateCommand(AllocateOptions, _Afterwards):
    pass


def _read_while_importing(options: AllocateOptions) -> Source:
    """torch takes over a second to import, and only one core."""
    from shadowprice.data.io.reading import read_table

    with ThreadPoolExecutor(1) as beside:
        table = beside.submit(read_table, options.people, options.encoding)
        import_module("torch")
    return table.result()


@command_of(AllocateCommand, required=["out"])
def command(options: AllocateCommand, as_json: bool) -> None:
    out = str(options.out)
    with progress_bars("Planning"):
        from shadowprice.data.io.files import all_or_none
        from shadowprice.data.io.writing import write_table
        from shadowprice.runs.outputs import check_output

        check_output(out, options)
        check_output(options.report, options, (".html",))
        people = options.people if options.ray else _read_while_importing(options)
        from shadowprice.planning.wording import people as counted_people
        from shadowprice.planning.wording import with_range
        from shadowprice.reports import plans
        from shadowprice.reports.cards import plan_card
        from shadowprice.runs.scenarios import Scenario

        if options.save:
            Scenario.check_destination(Path(options.save))
        plan = shadowprice.allocate(
            **AllocateOptions.among(options).keywords(people=people, out=None)
        )

        units = plan.units
        data = plan.summary()
        lines = [f"Wrote the plan for {counted_people(plan.rows)} to {out}.", ""]
        profit = {"Profit": with_range(plan.profit)} if plan.profit else {}
        lines += figure_lines(plan, first=profit)
        lines += table_lines(plans.rules_table(plan), plans.outcomes_table(plan))
        if plan.rules_effect:
            lines += ["", plans.rules_sentence(plan.rules_effect, units)]
        if plan.exploration:
            lines += ["", plans.slice_sentence(plan.exploration, units)]
        if options.current:
            review = plan.recommend(options.current)
            data |= {"recommendation": review.call, "review": asdict(review)}
            lines += ["", plan_card("", replace(review, notices=[])).text]
        else:
            lines += ["", plan_card("", plan.against(None)).brief]
        if options.explain or options.by:
            found = shadowprice.explain(plan, options.by)
            data["explained"] = found.summary()
            lines += table_lines(
                plans.drivers_table(found),
                plans.segments_table(found, units),
                plans.tree_table(found),
            )
            lines.append(plans.tree_sentence(found, units))

        with all_or_none():
            if options.report:
                shadowprice.report(plan, options.report, current=options.current)
            if options.save:
                shadowprice.save_scenario(plan, options.save, current=options.current)
            write_table(plan.cells(), out, options.overwrite)
    show(as_json, data, lines, plan.notices)
