"""One row for each person and send. A join that copies rows makes an effect out of nothing."""

from dataclasses import dataclass

import numpy as np

from shadowprice.data.notices import Notice
from shadowprice.data.randomisation.balance import Assignment
from shadowprice.data.randomisation.clusters import share_one_offer
from shadowprice.data.randomisation.variables import Variable, combined, first_rows
from shadowprice.data.table import Table

_SIGNIFICANCE = 1e-4


@dataclass(frozen=True)
class Repeats:
    """`whole` numbers the rows that are alike in every column, and `file` each row's file."""

    table: Table
    arm: np.ndarray
    whole: np.ndarray
    file: np.ndarray

    def by_id(
        self, id_column: str, person: np.ndarray, time: Variable | None
    ) -> tuple[np.ndarray, list[Notice]]:
        """The rows to keep."""
        send = combined([person, self.file])
        if time is not None:  # Two exports may overlap, so a date outranks the file.
            send = combined([person, np.where(time.is_blank, -1 - self.file, time.codes)])
        kept = first_rows(combined([send, self.whole]))
        if len(np.unique(send)) == len(kept):
            return self._without_copies(kept, send)

        if time is not None:
            self.table.refuse(
                f"some people have several different rows for one send ('{id_column}' and "
                f"'{time.name}' are the same): {self._examples(send, kept, id_column)}. Give one "
                "row for each person and send, with its outcome added up. If the column names "
                "households or stores, give it as --cluster."
            )
        firsts = first_rows(send)
        arm = self.arm[firsts]
        shares = (np.bincount(arm) / len(arm))[arm]
        people = Assignment(arm, shares, np.zeros(len(arm), int), np.arange(len(arm)), False)
        sizes = Variable.of_numbers("rows", np.bincount(send)[send[firsts]])
        is_sticky = share_one_offer(send, self.arm)
        if is_sticky and people.imbalance(sizes).p_value < _SIGNIFICANCE:
            self.table.refuse(
                "people on some offers have more rows than others, as after a join: "
                f"{self._examples(send, np.arange(len(send)), id_column)}. Give one row for each "
                "person and send. If these are separate sends, name their date with --time."
            )
        return np.arange(len(send)), []

    def by_values(
        self, variables: list[Variable], outcome: np.ndarray
    ) -> tuple[np.ndarray, list[Notice]]:
        """With no id, look-alikes are copies only if they always got the same offer and outcome."""
        everyone = np.arange(len(self.arm))
        # A part of the offer, such as its size, would make any look-alikes share their offer.
        variables = [x for x in variables if np.ptp(x.codes[self.arm == 0]) > 0]
        if not variables:
            return everyone, []
        alike = combined([self.file, *(variable.codes for variable in variables)])
        is_mostly_distinct = alike.max() + 1 > len(alike) / 10
        same = combined([alike, self.arm, outcome])
        n_repeats, n_copies = len(alike) - 1 - alike.max(), len(alike) - 1 - same.max()
        if not (
            is_mostly_distinct and n_copies >= 0.95 * n_repeats and share_one_offer(alike, self.arm)
        ):
            return everyone, []
        kept = first_rows(combined([self.file, self.whole]))
        if len(kept) > same.max() + 1:
            self.table.refuse(
                "some rows repeat another's features, offer and outcome, as after a join: "
                f"{self._examples(same, everyone, None)}. Give one row for each person and send, "
                "or name the column that tells people apart with --id."
            )
        return self._without_copies(kept, same)

    def _without_copies(
        self, kept: np.ndarray, send: np.ndarray
    ) -> tuple[np.ndarray, list[Notice]]:
        if len(kept) == len(send):
            return kept, []
        # A run keeps its notices, so this one names no id.
        examples = self._examples(send, np.arange(len(send)), None)
        text = (
            f"{self.table.name} holds {len(send) - len(kept):,} exact copies of other rows, which "
            f"are left out: {examples}."
        )
        return kept, [Notice("warning", text)]

    def _examples(self, send: np.ndarray, among: np.ndarray, id_column: str | None) -> str:
        repeated = among[np.bincount(send[among])[send[among]] > 1]
        shown = []
        for first in repeated[first_rows(send[repeated])[:3]]:
            rows = ", ".join(str(row + 1) for row in np.flatnonzero(send == send[first])[:4])
            whose = f"'{self.table.raw(id_column)[first]}' in " if id_column else ""
            shown.append(f"{whose}data rows {rows}")
        return "; ".join(shown)
