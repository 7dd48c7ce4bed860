"""The simulated files and runs of one size, each made when it is first asked for."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import shadowprice
from benchmarks import campaigns
from benchmarks.impression_worlds import draw_impressions
from benchmarks.wide import draw_wide
from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.data.io.writing import write_table
from shadowprice.offline_eval.simulator import RANKERS, Ranker, simulate_requests

SEED, N_FEATURES = 200, 20
SIZES = {"small": 0.1, "usual": 1, "large": 10}
ROLES = {"treatment": "offer", "control": "offer 0", "revenue": "revenue", "cost": "cost"}
_RANKERS = RANKERS | {f"other {n}": Ranker(fit=0.1 * n, cheap=0.5) for n in range(3)}


def _world(source: str, piece: int = 0) -> Callable[[int], pd.DataFrame]:
    return lambda n_rows: draw_wide(source, n_rows, N_FEATURES, SEED, piece).table


def _scores(n_rows: int) -> pd.DataFrame:
    """An experiment, with the truth as its scores."""
    world = draw_wide("experiment", n_rows, N_FEATURES, SEED)
    scores = (
        pd.DataFrame(values).add_prefix(f"{name}_offer ")
        for name, values in (("revenue", world.revenue), ("cost", world.cost))
    )
    return world.table[["customer_id", "offer", "revenue", "cost"]].join([*scores])


# Each file's rows at the usual size, and how it is drawn.
_TABLES: dict[str, tuple[int, Callable[[int], pd.DataFrame]]] = {
    "rct.csv": (20_000, _world("experiment")),
    "later.csv": (20_000, _world("experiment", piece=1)),
    "scores.parquet": (20_000, _scores),
    "customers.parquet": (100_000, lambda n: campaigns.customers(n, SEED)),
    "obs.csv": (300_000, _world("log")),
    "people.csv": (100_000, _world("audience")),
    "shown.parquet": (100_000, lambda n: draw_impressions("smooth", SEED, n, n_numbers=28).table),
    "requests.parquet": (
        100_000,
        lambda n: simulate_requests(n, SEED, _RANKERS).table.drop(columns="propensity"),
    ),
    "bids.parquet": (100_000, lambda n: simulate_auctions(n // 6, SEED)),
}


@dataclass(frozen=True)
class Files:
    root: Path
    size: str

    def __getitem__(self, name: str) -> Path:
        if not (path := self.root / self.size / name).exists():
            n_rows, draw = _TABLES[name]
            write_table(draw(round(n_rows * SIZES[self.size])), path)
        return path

    def make(self, *names: str) -> list[Path]:
        """Write these tables now, so that no timing includes that."""
        return [self[name] for name in names]

    @property
    def usual(self) -> "Files":
        return Files(self.root, "usual")

    @property
    def run(self) -> Path:
        return self.make_run()

    def make_run(self) -> Path:
        """Audiences of every size are planned by the run of the usual size."""
        if not (path := self.root / "run").exists():
            shadowprice.train(self.usual["rct.csv"], self.usual["obs.csv"], **ROLES, out=path)
        return path

    @property
    def programme(self) -> Path:
        head = f"budget = {3 * self.budget}"
        return campaigns.write_programme(self.make_campaigns() / "four.toml", head)

    def make_campaigns(self) -> Path:
        if not (folder := self.root / "campaigns").exists():
            campaigns.train_runs(folder, 20_000, SEED)
        return folder

    @property
    def budget(self) -> float:
        return 20_000 * SIZES[self.size]

    def out(self, name: str) -> Path:
        """A place where nothing is."""
        shutil.rmtree(self.root / "out", ignore_errors=True)
        return self.root / "out" / name

    def made(self, kind: str) -> Path:
        """Where the command leaves its run, for the pages to be timed on."""
        return self.root / self.size / "made" / kind

    def workspace(self) -> Path:
        """A new one with these files, and a small run of each kind in place of the samples."""
        folder = self.root / "workspace"
        stored = Path(__file__).parents[2] / "tests" / "format_1"
        shutil.rmtree(folder, ignore_errors=True)
        for kind in ("conversion", "evaluation", "bidding", "simulation"):
            shutil.copytree(stored / kind, folder / "runs" / kind)
        shutil.copytree(stored / "comparison", folder / "comparisons" / "first")
        shutil.copytree(self.run, folder / "runs" / "spring")
        (folder / "files").mkdir()
        for name in _TABLES:
            if (path := self.root / self.size / name).exists():
                (folder / "files" / f"my {name}").hardlink_to(path)
        return folder
