"""A saved plan's run and files, as the workspace holds them now."""

from contextlib import suppress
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
        return scenario_of(plan, plan.recommend(self.current)).model_copy(update=changes)


def run_of(scenario: Scenario) -> Path:
    for folder in workspace().runs().values():
        with suppress(ValueError):  # A run that cannot be read has no date.
            if datetime.fromisoformat(identity_of(folder)) == scenario.trained:
                return folder
    trained = f"{scenario.trained:%Y-%m-%d}"
    raise Missing(f"Its run, trained on {trained}, was deleted or is not in this workspace.")


def pin_of_file(file: DataFile) -> Pin:
    return Pin(file.name, file.sha256)


def state_of(scenario: Scenario) -> PlanState:
    """Its own run and people, whatever the page is showing."""
    folder = run_of(scenario)

    def found(file: DataFile) -> Stamped:
        path = pin_of_file(file).path(files())
        assert path
        return Stamped.of(path)

    audience = found(scenario.audience) if scenario.audience else None
    suppress = tuple(map(found, scenario.suppressed))
    return PlanState(
        Stamped.of(folder),
        audience,
        scenario.id,
        scenario.repeats,
        suppress,
        tuple(scenario.terms.doses),
    )
