"""A ledger's decisions as the tables that the verbs read."""

import hashlib
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import from_json

from shadowprice.data.cells import text_of
from shadowprice.data.io.ledger import Entry, Layout, Ledger, LedgerDown
from shadowprice.data.notices import Notice
from shadowprice.data.roles import PROPENSITY, ROW_SOURCE
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address

_MOST_UNREPORTED = 0.01


@dataclass(frozen=True)
class Decisions:
    """`entries` are in the order of the decisions."""

    name: str
    layout: Layout
    entries: pd.DataFrame
    notices: tuple[Notice, ...] = ()

    @classmethod
    def at(cls, source: object) -> "Decisions | None":
        """None for anything but a ledger."""
        if not isinstance(source, str | Path):
            return None
        address = Address.of(source)
        path = address.path if address else Path(source).expanduser()
        if not (Ledger.is_file(path) if path else address and address.url.scheme == "postgresql"):
            return None
        with closing(Ledger(source)) as ledger:
            layout = None
            with suppress(LedgerDown):  # Any other table has no state beside it.
                layout = ledger.layout()
            if layout is None:
                return None
            entries = pd.DataFrame(ledger.entries(), columns=Entry._fields)
        if entries.empty:
            raise InputError(f"{ledger.name} holds no decisions yet.")
        return cls(ledger.name, layout, entries.astype({"revenue": float, "cost": float}))

    def where(self, is_kept: Any, why: str) -> "Decisions":
        text = f"{self.name}: {(~is_kept).sum():,} of {len(is_kept):,} decisions {why}"
        if not is_kept.any():
            raise InputError(text)
        notices = [] if is_kept.all() else [Notice("warning", f"{text} They are left out.")]
        return replace(self, entries=self.entries[is_kept], notices=(*self.notices, *notices))

    def reported(self) -> "Decisions":
        """Those up to where outcomes stop coming. Later ones may have come only for buyers."""
        is_known = self.entries["revenue"].notna() & self._paid.notna()
        shares = (~is_known).cumsum() / np.arange(1, len(is_known) + 1)
        is_early = (shares <= _MOST_UNREPORTED)[::-1].cummax()[::-1]
        kept = is_known & is_early
        if kept.sum() < is_known.sum() / 2:
            kept &= False
        if not kept.any():
            raise InputError(
                f"{self.name}: {(~is_known).sum():,} of {len(kept):,} decisions lack an outcome. "
                "Report everyone's revenue and any uncertain cost, with 0 where nothing happened."
            )
        return self.where(kept, "lack an outcome, or come among many that do.")

    def people(self) -> dict[str, pa.Array]:
        """Their ids and features."""
        rows = [*map(from_json, self.entries["features"])]
        names = dict.fromkeys(name for row in rows for name in row)
        features = {name: _column([row.get(name) for row in rows]) for name in sorted(names)}
        return features | {self.layout.id: pa.array(self.entries["id"], pa.string())}

    def rows(self) -> Table:
        """To train on, under the run's own names. The slice is the experiment."""
        entries, layout = self.entries, self.layout
        columns = {layout.treatment: entries["treatment"], layout.revenue: entries["revenue"]}
        if layout.cost:
            columns[layout.cost] = self._paid
        if layout.redeemed:
            columns[layout.redeemed] = self._paid > 0
        n_open = entries["eligible_offers"]
        if (is_whole := (entries["randomised"] == 1) & (n_open == n_open.max())).any():
            columns[PROPENSITY] = (1 / n_open).where(is_whole)
            if not is_whole.all():
                columns[ROW_SOURCE] = np.where(is_whole, "experiment", "log")
        return self.table(self.people() | columns)

    def listed(self) -> Table:
        """As `allocate` would have written them."""
        entries = self.entries
        copied = ["treatment", "expected_revenue", "expected_cost", "randomised", "eligible_offers"]
        columns = {self.layout.id: entries["id"]} | {name: entries[name] for name in copied}
        within_slice = (1 / entries["eligible_offers"]).where(entries["randomised"] == 1)
        return self.table(columns | {PROPENSITY: within_slice})

    def table(self, columns: dict[str, Any]) -> Table:
        cells = pa.table({x: pa.array(y, from_pandas=True) for x, y in columns.items()})
        content = pd.util.hash_pandas_object(self.entries, index=False).to_numpy().tobytes()
        table = Table(self.name, cells, hashlib.sha256(content).hexdigest())
        table.remarks = self.notices
        return table

    @property
    def _paid(self) -> pd.Series:
        entries = self.entries
        return entries["expected_cost"].where(entries["is_fixed"] == 1, entries["cost"])


def _column(values: Sequence[Any]) -> pa.Array:
    """Requests may spell one column in several types."""
    if len({*map(type, values)} - {type(None)}) == 1:
        with suppress(OverflowError):
            return pa.array(values)
    return pa.array([None if x is None else text_of(x) for x in values], pa.string())
