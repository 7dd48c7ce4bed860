"""What would be lost with a file or a run."""

import time
from contextlib import suppress
from pathlib import Path

from pages.state.address import PLANS
from pages.state.pins import identity_of
from pages.state.saved import run_of
from pages.state.store import workspace
from shadowprice.data.io.parts import split_part
from shadowprice.errors import InputError, quoted
from shadowprice.jobs.job import Job
from shadowprice.planning.wording import people
from shadowprice.runs.folders import MANIFEST
from shadowprice.runs.scenarios import Scenario

_LATELY_SECONDS = 30 * 86_400


def dependents_of(path: Path) -> list[str]:
    space = workspace()
    tables = [x for x in space.files().values() if split_part(x)[0] == path]
    identities = [*map(identity_of, tables or [path])]

    def mentions(file: Path) -> bool:
        with suppress(OSError):
            return any(x in file.read_text(encoding="utf-8") for x in identities)
        return False

    def is_made_with(scenario: Path) -> bool:
        with suppress(InputError):
            return mentions(scenario) or run_of(Scenario.read_file(scenario)) == path
        return False

    active = (job for job in Job.all(space.jobs) if job.status().is_active)
    named = {
        "the scenarios": [name for name, x in space.scenarios().items() if is_made_with(x)],
        "the jobs": [job.status().name for job in active if mentions(job.folder / "request.json")],
        "a further round of the runs": [
            name for name, x in space.runs().items() if tables and mentions(x / MANIFEST)
        ],
    }
    found = [f"{what} {quoted(names, 5)}" for what, names in named.items() if names]
    lately = (
        x for x in space.documents(PLANS) if time.time() - x.stat().st_mtime < _LATELY_SECONDS
    )
    if owners := {x.stem.partition("-")[0] for x in lately if mentions(x)}:
        found.append(f"plans that {people(len(owners))} had open in the last 30 days")
    return found
