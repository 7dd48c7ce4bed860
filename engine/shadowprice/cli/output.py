"""Results go to standard output; progress and notices go to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from shadowprice.progress import Progress, Reporter

if TYPE_CHECKING:  # These are slow to import, and --help needs none of them.
    import pandas as pd

    from shadowprice.data.notices import Notice
    from shadowprice.planning.figures import PlanFigures


@contextmanager
def progress_bars(first_stage: str) -> Iterator[Reporter]:
    """One bar for each stage."""
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[speed]}"),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), redirect_stdout=False
    ) as bars:

        def finish() -> None:
            for task in bars.task_ids[-1:]:
                bars.update(task, total=1, completed=1)

        def report(update: Progress) -> None:
            if not bars.tasks or bars.tasks[-1].description != update.stage:
                finish()
                bars.add_task(update.stage, total=None, speed="")
            if update.share:
                speed = f"{update.rows_per_second:,.0f} rows/s" if update.rows_per_second else ""
                bars.update(bars.task_ids[-1], total=1, completed=update.share, speed=speed)

        report(Progress(first_stage))
        yield report
        finish()


def show(
    as_json: bool, data: Mapping[str, Any], lines: Iterable[str], notices: Iterable[Notice]
) -> None:
    for notice in notices:
        print(f"{'Note' if notice.level == 'info' else 'Warning'}: {notice.text}", file=sys.stderr)
    print(json.dumps(data, allow_nan=False) if as_json else "\n".join(lines))


def table_lines(*tables: pd.DataFrame) -> list[str]:
    return [f"\n{table.to_string(index=False)}" for table in tables if len(table)]


def figure_lines(
    figures: PlanFigures, unit: str = "", first: Mapping[str, str] | None = None
) -> list[str]:
    from shadowprice.planning.wording import with_range

    slope, units = figures.marginal_return, figures.units
    lines = {
        **(first or {}),
        f"{units.spend_title}{unit}": with_range(figures.spend),
        f"{units.gain_title}{unit}": with_range(figures.extra_revenue),
        "Shadow price": f"{units.one_more} {units.moves(figures.shadow_price)}, by the model",
        "Marginal return": f"{with_range(slope)}, by the experiment" if slope else "not measurable",
        "Offers": ", ".join(f"{label}: {count:,}" for label, count in figures.mix.items()),
    }
    if figures.gain_from_log:
        lines[f"Gain from log{unit}"] = with_range(figures.gain_from_log)
    width = max(22, *(len(name) + 2 for name in lines))
    return [*(f"{name:<{width}}{text}" for name, text in lines.items()), "", figures.explanation]
