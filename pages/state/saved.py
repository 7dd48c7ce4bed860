"""A saved plan's run and files, as the workspace holds them now."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pages.state.pins import Missing, Pin, identity_of
from pages.state.plan_state import PlanState
from pages.state.store import Stamped, files, workspace
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.scenarios import scenario_of
from shadowprice.runs.records import DataFile
from shadowprice.runs.scenarios import Scenario


@dataclass(frozen=True)
class Signature:
    """What a saved plan takes from the page. A download is made where the page is out of reach."""

    author: str
    currency: str
    current: str | None

    def scenario_of(self, plan: Allocation) -> Scenario:
        changes = {"author": self.author, "currency": self.currency}
        return scenario_of(plan, self.current).model_copy(update=changes)


def run_of(scenario: Scenario) -> Path | None:
    trained = (x for x in workspace().runs().values() if not identity_of(x).startswith("unread"))
    same = (x for x in trained if datetime.fromisoformat(identity_of(x)) == scenario.trained)
    return next(same, None)


def pin_of_file(file: DataFile) -> Pin:
    return Pin(file.name, file.sha256)


def state_of(scenario: Scenario) -> PlanState:
    """Its own run and people, whatever the page is showing."""
    if (folder := run_of(scenario)) is None:
        raise Missing(f"The run that was trained on {scenario.trained:%Y-%m-%d} was deleted.")

    def found(file: DataFile) -> Stamped:
        path = pin_of_file(file).path(files())
        assert path
        return Stamped.of(path)

    audience = found(scenario.audience) if scenario.audience else None
    suppress = tuple(map(found, scenario.suppressed))
    return PlanState(Stamped.of(folder), audience, scenario.id, scenario.repeats, suppress)
