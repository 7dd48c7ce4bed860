"""A programme's plan, as it is put before a manager."""

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.recommendation import Call
from shadowprice.runs.activity import Act
from shadowprice.runs.records import DataFile


class ProgrammePlan(Act):
    """`profits` and `calls` are by campaign. `terms` say in words what the plan keeps to."""

    programme: str
    audience: DataFile
    budget: float
    offers: dict[str, int]
    spends: dict[str, float]
    profits: dict[str, Interval | None]
    calls: dict[str, Call]
    terms: list[str]
    doubts: list[str]
    is_simulated: bool
