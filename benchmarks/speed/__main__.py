"""On an otherwise idle machine: python -m benchmarks.speed [PART ...] [--size NAME ...]

The parts are the features, then `kernels` and `pages`. All of it takes about an hour on two cores.
"""

import os
import tempfile
import time
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer

from benchmarks.browser import chromium, serving
from benchmarks.measuring import Cost, command, python, watching
from benchmarks.speed import kernels, pages
from benchmarks.speed.features import FEATURES, TimedFeature
from benchmarks.speed.files import SIZES, Files

_LEAST_PEER_SECONDS, _MOST_PEER_SECONDS = 60, 120
_MOST_PAGE_SECONDS = 300
# A user reads a form before they click, and meanwhile a worker gets ready.
_READING_SECONDS = 4


def in_python(name: str, files: Files, side: str, limit: float | None = None) -> Cost:
    """In a process of its own, for its memory; the time leaves out the imports."""
    cost = python(
        "-m", "benchmarks.speed.features", name, side, files.root, files.size, limit=limit
    )
    if not cost.is_cut:
        cost.seconds = float(cost.output.split()[-1])
    return cost


def on_the_page(feature: TimedFeature, files: Files) -> Cost:
    """From the user's click to the answer, on a server that has drawn the page before."""
    with chromium() as browser, serving(files.workspace()) as address:
        page = browser.new_page()
        page.set_default_timeout(_MOST_PAGE_SECONDS * 1_000)
        steps = feature.page(page, address, files)
        next(steps)
        time.sleep(_READING_SECONDS)
        with watching(pages.server_at(address).pid) as cost:
            next(steps, None)
    return cost


def time_feature(name: str, files: Files) -> str:
    feature = FEATURES[name]
    feature.prepare(files)
    costs = {"Python": in_python(name, files, "ours")}
    if feature.command:
        costs["command"] = command(*feature.command(files))
    if feature.page:
        costs["page"] = on_the_page(feature, files)
    limit = min(max(_LEAST_PEER_SECONDS, 30 * costs["Python"].seconds), _MOST_PEER_SECONDS)
    with patch.dict(os.environ, GOMP_SPINCOUNT="300000"):  # Peers keep OpenMP's own default.
        costs |= {peer: in_python(name, files, peer, limit) for peer in feature.peers}
    if "CatBoost" in costs:
        costs["its imports"] = python("-c", "import catboost, pandas, pyarrow.csv")
    return f"{name}, {files.size}: " + "; ".join(f"{who} {cost}" for who, cost in costs.items())


def main(
    parts: Annotated[list[str] | None, typer.Argument()] = None,
    size: Annotated[list[str] | None, typer.Option(help=", ".join(SIZES))] = None,
    folder: Annotated[Path | None, typer.Option(help="Keeps the simulated files.")] = None,
) -> None:
    parts = parts or [*FEATURES, "kernels", "slider", "pages"]
    sizes = size or [*SIZES]
    with tempfile.TemporaryDirectory() as scratch:
        root = (folder or Path(scratch)).resolve()
        for name in (name for name in parts if name in FEATURES):
            for each in sizes:
                print(time_feature(name, Files(root, each)), flush=True)
        if "kernels" in parts:
            kernels.main()
        if "slider" in parts:
            pages.slider(Files(root, sizes[-1]))
        if "pages" in parts:
            pages.main(Files(root, sizes[-1]))


if __name__ == "__main__":
    typer.run(main)
