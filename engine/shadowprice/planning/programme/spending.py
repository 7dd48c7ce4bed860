"""What a programme has spent, what its offers now cost, and so what the next send may spend."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shadowprice.errors import InputError
from shadowprice.names import label_key
from shadowprice.options.programme import ProgrammeTerms
from shadowprice.planning.programme.history import History, date_of, day_number

# Costs drift, so a send counts half as much as the one after it.
_FADING = 0.5
# The last sends' costs are unknown when they are planned, so a period aims this far below its end.
_HELD_BACK = 0.015
FACTORS = (0.2, 5.0)
_ROUNDING = 1e-6


@dataclass(frozen=True)
class PeriodSoFar:
    """Of its `budget`, `spent` is realised, and `allowance` is for offers not yet settled."""

    budget: float
    spent: float
    allowance: float
    send: int
    sends: int

    @property
    def left(self) -> float:
        return self.budget - self.spent - self.allowance


@dataclass(frozen=True)
class Spending:
    """`sends` has a row for each send and campaign, with what is `spent` and `committed`.

    By campaign, `factors` are realised costs over expected ones, where any are settled.
    """

    terms: ProgrammeTerms
    day: datetime.date
    sends: pd.DataFrame
    factors: dict[str, float]

    @classmethod
    def of(cls, terms: ProgrammeTerms, history: History, day: datetime.date) -> "Spending":
        rows = history.offers
        window = terms.period.redemption_days if terms.period else 0
        is_known, is_due = rows["cost"].notna(), rows["day"] + window <= day_number(day)
        is_settled = is_known & is_due
        is_told = is_settled & rows["expected_cost"].notna()
        columns = {
            "spent": rows["cost"],
            "settled": rows["cost"].where(is_settled),
            "open_expected": rows["expected_cost"].where(~is_settled),
            "told": rows["cost"].where(is_told),
            "told_expected": rows["expected_cost"].where(is_told),
            "n_unknown": ~is_known & rows["expected_cost"].isna(),
        }
        sends = pd.DataFrame(columns).groupby([rows["send"], rows["campaign"]]).sum().reset_index()
        told = sends[sends["told_expected"] > 0]
        factors = {name: _factor(own) for name, own in told.groupby("campaign")}
        expected = sends["open_expected"] * sends["campaign"].map(factors).astype(float).fillna(1)
        committed = np.maximum(sends["settled"] + expected, sends["spent"])
        return cls(terms, day, sends.assign(committed=committed), factors)

    def factor(self, name: str) -> float | None:
        return self.factors.get(label_key(name))

    @property
    def period(self) -> PeriodSoFar | None:
        if not (period := self.terms.period):
            return None
        rows = self._in_period()
        if rows["n_unknown"].any():
            first = date_of(rows.loc[rows["n_unknown"] > 0, "send"].min())
            raise InputError(
                f"The history has offers of {first} with neither a cost nor an expected_cost, so "
                "what is left of the budget is unknown. Give one, or 0 if they were not ours."
            )
        spent = float(rows["spent"].sum())
        allowance = float(rows["committed"].sum()) - spent
        return PeriodSoFar(
            self.terms.budget, spent, allowance, period.place_of(self.day) + 1, period.sends
        )

    def share(self, total: float, name: str | None = None, is_floor: bool = False) -> float:
        """This send's part of an amount for the whole period, or for one of its campaigns."""
        if not (period := self.terms.period):
            return total
        rows = self._in_period()
        rows = rows if name is None else rows[rows["campaign"] == label_key(name)]
        left = total * (1 if is_floor else 1 - _HELD_BACK) - float(rows["committed"].sum())
        return max(0.0, left) / max(1, period.sends - period.place_of(self.day))

    def _in_period(self) -> pd.DataFrame:
        period, send = self.terms.period, self.sends["send"]
        assert period
        first, end = (day_number(period.start_of(x)) for x in (0, period.sends))
        return self.sends[(first <= send) & (send < end)]


def _factor(sends: pd.DataFrame) -> float:
    weights = _FADING ** np.arange(len(sends))[::-1]
    factor = weights @ sends["told"] / (weights @ sends["told_expected"])
    return 1.0 if abs(factor - 1) < _ROUNDING else float(np.clip(factor, *FACTORS))
