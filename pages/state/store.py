"""The workspace, and cached access to what it holds. All browsers share one copy of each thing."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import streamlit as st

from shadowprice.api.load import load
from shadowprice.data.io.parts import split_part
from shadowprice.data.io.reading import fingerprint_of, read_table
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions
from shadowprice.options.types import Run
from shadowprice.planning.audience import Audience
from shadowprice.planning.doses import at_doses
from shadowprice.runs.loading import AnyRun, load_as
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.runs.workspace import Workspace

ROOT = Path(__file__).parents[2]
OWN_PEOPLE = "The experiment's own people"
SAMPLES = {
    "Sample experiment (simulated)": ROOT / "data_samples" / "experiment.csv",
    "Sample log (simulated)": ROOT / "data_samples" / "log.parquet",
    "Sample audience (simulated)": ROOT / "data_samples" / "audience.csv",
    "Sample impressions (simulated)": ROOT / "data_samples" / "impressions.parquet",
    "Sample policies (simulated)": ROOT / "data_samples" / "policies.parquet",
    "Sample auctions (simulated)": ROOT / "data_samples" / "auctions.parquet",
}
SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLE_AUDIENCE, *_ = SAMPLES
*_, SAMPLE_IMPRESSIONS, SAMPLE_POLICIES, SAMPLE_AUCTIONS = SAMPLES


@dataclass(frozen=True)
class Stamped:
    """A cache key that changes whenever the file or folder is replaced."""

    path: Path
    stamp: tuple[int, int, int]

    @classmethod
    def of(cls, path: Path) -> "Stamped":
        try:
            stat = split_part(path)[0].stat()
        except OSError as error:
            raise InputError(f"'{path.name}' was deleted. Choose another.") from error
        return cls(path, (stat.st_mtime_ns, stat.st_size, stat.st_ino))

    def is_current(self) -> bool:
        try:
            return Stamped.of(self.path) == self
        except InputError:
            return False


def workspace() -> Workspace:
    return Workspace(Path(os.environ.get("SHADOWPRICE_WORKSPACE", "workspace")).resolve())


@cache
def sample_fingerprints() -> frozenset[str]:
    return frozenset(map(fingerprint_of, SAMPLES.values()))


def files() -> dict[str, Path]:
    return workspace().files() | SAMPLES


@st.cache_resource(max_entries=3, show_spinner="Reading the file")
def cached_table(file: Stamped) -> Table:
    return read_table(file.path)


@st.cache_data(max_entries=64, show_spinner=False)
def columns_of(file: Stamped) -> list[str]:
    """This and the next outlast the table in the cache, so a form need not read it again."""
    return cached_table(file).columns


@st.cache_data(max_entries=64, show_spinner=False)
def labels_of(file: Stamped, column: str) -> list[str]:
    """The commonest first."""
    return cached_table(file).labels(column).names


def forget() -> None:
    """After a deletion, no copy should stay in memory either."""
    st.cache_resource.clear()
    st.cache_data.clear()


def cached(kind: type[AnyRun], folder: Stamped) -> AnyRun:
    return load_as(kind, _opened(folder))


@st.cache_resource(max_entries=8, show_spinner="Opening the run")
def _opened(folder: Stamped) -> Run:
    return load(folder.path)


@st.cache_resource(max_entries=4, show_spinner=False)
def cached_run(folder: Stamped, doses: tuple[str, ...]) -> UpliftRun:
    return at_doses(cached(UpliftRun, folder), doses)


@st.cache_resource(max_entries=3, show_spinner="Scoring the audience")
def cached_audience(
    folder: Stamped, file: Stamped | None, options: AudienceOptions, doses: tuple[str, ...]
) -> Audience:
    """With no file, the audience is the experiment's own people."""
    run = cached_run(folder, doses)
    if file is None:
        return Audience.of_experiment(run)
    return Audience.of_table(run, cached_table(file), options)
