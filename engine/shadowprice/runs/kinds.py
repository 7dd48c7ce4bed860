"""The kinds of run. Each has a module `<name>_run.py`, with a class `<Name>Run`."""

from dataclasses import dataclass
from pathlib import Path

from shadowprice.runs import folders


@dataclass(frozen=True)
class RunKind:
    """`job` ends the folder name of a job that makes one, and `title` names it on a page.

    `lost_without_rows` is what an export cannot give unless it holds customer rows.
    """

    name: str
    verb: str
    job: str
    title: str
    lost_without_rows: str | None

    @property
    def command(self) -> str:
        return f"shadowprice {self.verb.replace('_', ' ')}"


_KINDS = (
    RunKind(
        "uplift",
        "train",
        "training",
        "Offers",
        "It scores and plans, but gives no interval, verdict, marginal return, gain from the "
        "log, evaluation on its own experiment, or gate view.",
    ),
    RunKind(
        "conversion",
        "cvr",
        "conversion",
        "Conversion rates",
        "It predicts, with every id scored as unknown, but gives no audit.",
    ),
    RunKind(
        "evaluation",
        "ope",
        "evaluation",
        "Offline evaluation",
        "It keeps its values and verdict, but gives no overlap chart, and no verdict for "
        "other stakes.",
    ),
    RunKind(
        "bidding",
        "bid_train",
        "bidding",
        "Bids",
        "It bids and replays, but shows no user's own requests.",
    ),
    RunKind("simulation", "bid_simulate", "simulation", "Simulated market", None),
)
RUN_KINDS = {kind.name: kind for kind in _KINDS}


def kind_of(path: Path) -> RunKind:
    name = str(folders.read_manifest(path).get("kind"))
    if name not in RUN_KINDS:
        raise folders.damaged(path, folders.MANIFEST)
    return RUN_KINDS[name]
