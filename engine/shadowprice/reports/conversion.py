"""A conversion audit in plain words."""

from collections.abc import Mapping

from shadowprice.conversion.audit import Audit, CalibrationReport
from shadowprice.viewable import Viewable

_SPACES = {
    "clicks": "On clicks, where conversions are observed,",
    "impressions": "Over all impressions, if the features explain who clicks,",
}


class Calibration(Viewable, dict[str, CalibrationReport]):
    """What `audit` returns: a report on `clicks`, and one over all `impressions`."""

    def __init__(self, rates: Audit) -> None:
        super().__init__(
            clicks=rates.calibration("clicks"), impressions=rates.calibration("impressions")
        )
        self.rates = rates


def calibration_sentences(audits: Mapping[str, CalibrationReport], whose: str = "the") -> list[str]:
    return [f"{_SPACES[space]} {whose} {_finding(found)}" for space, found in audits.items()]


def is_vague(found: CalibrationReport) -> bool:
    """Whether the rates could still be off by a quarter."""
    return not 0.8 < (found.ratio.low or 0) < (found.ratio.high or 0) < 1.25


def _finding(found: CalibrationReport) -> str:
    ratio = found.ratio
    error, low, high = ((x or 0) - 1 for x in (ratio.estimate, ratio.low, ratio.high))
    verdict = {
        "calibrated": "calibrated on average" if found.misses else "calibrated",
        "too-high": f"too high by {error:.0%}",
        "too-low": f"too low by {-error:.0%}",
    }[found.verdict]
    if found.verdict == "calibrated" and is_vague(found):
        verdict = "not shown to be off, but conversions are too few to be sure"
    text = (
        f"rates are {verdict}: {found.predicted:.2%} predicted and {found.observed:.2%} "
        f"measured (95% interval of the error: {low:+.0%} to {high:+.0%})."
    )
    places = [
        f"too {'high' if miss.predicted > miss.observed else 'low'} where {miss.grouping} is "
        f"{miss.group} ({miss.predicted:.1%} against {miss.observed:.1%})"
        for miss in found.misses[:2]
    ]
    return f"{text} They are {', and '.join(places)}." if places else text
