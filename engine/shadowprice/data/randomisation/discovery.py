"""From an experiment's table to its design, or to the questions that stand in the way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shadowprice.data.checks.assignment import SIGNIFICANCE, check_sample_ratio, read_propensities
from shadowprice.data.coarsening import LEAST_ROWS
from shadowprice.data.design import AS_A_LOG, Design, Unanswered
from shadowprice.data.notices import Notice
from shadowprice.data.randomisation import clusters
from shadowprice.data.randomisation.balance import Assignment
from shadowprice.data.randomisation.predictors import QUESTION_LEVEL, Predictors, Verdicts
from shadowprice.data.randomisation.repeats import Repeats
from shadowprice.data.randomisation.strata import MOST_LEFT_OUT, Strata
from shadowprice.data.randomisation.timing import Aftermath
from shadowprice.data.randomisation.variables import Variable, combined, first_rows
from shadowprice.data.randomisation.waves import with_shards, with_waves
from shadowprice.data.roles import guess_send_date
from shadowprice.data.sampling import sample_rows
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.options.roles import ColumnRoles

_LOST_ROWS = (
    "Sample ratio alarm in {}: the groups of '{}' have more rows with one offer than with another. "
    "Rows were lost, or joined after the draw; find out which before you trust any figure."
)


@dataclass(frozen=True)
class Observed:
    """What happened in each row of the experiment's table."""

    labels: list[str]
    arm: np.ndarray
    revenue: np.ndarray
    cost: np.ndarray
    person: np.ndarray


@dataclass(frozen=True)
class Discovery:
    """`assignment` is of the table's `rows` that are kept.

    `late` says, for each column that was found to be recorded after the offer, what shows it.
    """

    rows: np.ndarray
    assignment: Assignment
    design: Design
    late: dict[str, str]
    notices: list[Notice]


def discover(
    table: Table,
    roles: ColumnRoles,
    id_column: str | None,
    observed: Observed,
    scores: Sequence[str] = (),
) -> Discovery:
    """A model's `scores` may follow the offers for another reason, and have their own check."""
    return _Search(table, roles, id_column, observed, scores).run()


def take_as_given(
    table: Table, roles: ColumnRoles, id_column: str | None, observed: Observed
) -> Discovery:
    """A log's columns may well predict its offers, so nothing is asked."""
    return _Search(table, roles, id_column, observed).run_on_log()


class _Search:
    """Each step may narrow `rows`, and every per-row array is read through it."""

    def __init__(
        self,
        table: Table,
        roles: ColumnRoles,
        id_column: str | None,
        observed: Observed,
        scores: Sequence[str] = (),
    ) -> None:
        self.scores = {table.find(column) for column in scores}
        self.table, self.roles, self.id_column, self.observed = table, roles, id_column, observed
        self.rows = np.arange(table.n_rows)
        self.notices: list[Notice] = []
        self.statements: list[Notice] = []
        self.after = [table.find(column) for column in roles.after]
        self.stratified = [table.find(column) for column in roles.strata]
        self.file = np.repeat(np.arange(len(table.files)), [x.rows for x in table.files])
        self.stated = read_propensities(table, roles, self.file)
        self.variables = {
            x: Variable.read(table, x) for x in table.columns if not table.is_nested(x)
        }
        time = (
            (roles.send_date and table.find(roles.send_date))
            if roles.time
            else guess_send_date(table)
        )
        self.time = None if time in self.after else self.variables.get(time or "")
        if self.time and self.time.is_blank[observed.arm == 0].all():
            text = f"The control has no '{time}', so waves with other shares cannot be seen."
            self.notices.append(Notice("info", text))
            self.time = None
        taken = {
            table.find(x) for x in (id_column, time, *roles.columns().values(), *self.after) if x
        }
        self.free = [x for name, x in self.variables.items() if name not in taken]

    @property
    def arm(self) -> np.ndarray:
        return self.observed.arm[self.rows]

    def run(self) -> Discovery:
        self._drop_copies()
        cluster = self._find_cluster()
        strata = self._overlapping(self._find_strata(cluster))
        assignment = self._assignment(strata, cluster)
        self._check_clusters(assignment, cluster)
        # Each file drew its units afresh.
        units = self.rows[first_rows(assignment.unit * len(self.file) + self.file[self.rows])]
        self.notices += check_sample_ratio(
            self.table,
            self.roles,
            self.observed.labels,
            self.observed.arm[units],
            self.stated[units],
        )
        if cluster and assignment.sizes_p_value() < SIGNIFICANCE:
            self.notices.append(Notice("alarm", _LOST_ROWS.format(self.table.name, cluster.name)))
        if self.after:
            self._state(f"You said that these were recorded after the offer: {quoted(self.after)}.")
        verdicts = self._test_columns(assignment, cluster)
        design = self._design(strata, assignment, cluster, verdicts.balance)
        if verdicts.questions:
            raise Unanswered(verdicts.questions, design)
        return Discovery(
            self.rows, assignment, design, verdicts.late, [*self.notices, *self.statements]
        )

    def run_on_log(self) -> Discovery:
        cluster = (
            self.variables[self.table.find(self.roles.cluster)] if self.roles.cluster else None
        )
        strata = Strata.one(len(self.rows))
        assignment = self._assignment(strata, cluster)
        design = self._design(strata, assignment, cluster, {})
        everyone, self.rows = self.rows, sample_rows(len(self.rows))
        sample = self._assignment(Strata.one(len(self.rows)), cluster)
        late = self._test_columns(sample, cluster).late
        return Discovery(everyone, assignment, design, late, [])

    def _drop_copies(self) -> None:
        observed = self.observed
        whole = combined(variable.codes for variable in self.variables.values())
        repeats = Repeats(self.table, observed.arm, whole, self.file)
        # A guessed id that never repeats may be of orders, which a join brought in.
        has_repeats = len(np.unique(observed.person)) < len(observed.person)
        if self.id_column and (self.roles.id or has_repeats):
            self.rows, notices = repeats.by_id(self.id_column, observed.person, self.time)
        else:
            described = [x for x in (*self.free, self.time) if x and x.describes_people]
            self.rows, notices = repeats.by_values(described, observed.revenue)
        self.notices += notices

    def _find_cluster(self) -> Variable | None:
        if self.roles.cluster:
            return self.variables[self.table.find(self.roles.cluster)]
        others = {*self.stratified, *self.scores}
        candidates = [x[self.rows] for x in self.free if x.name not in others]
        is_lottery = (
            len(np.unique(self.stated)) <= len(self.observed.labels)
            and not np.isnan(self.stated).any()
        )
        person = self.observed.person[self.rows]
        found = clusters.find_cluster(candidates, self.arm, person, is_lottery)
        return self.variables[found.name] if found else None

    def _find_strata(self, cluster: Variable | None) -> Strata:
        """Where probabilities are stated they win, and only the files are told apart."""
        arm, is_stated = self.arm, ~np.isnan(self.stated[self.rows])
        names = [x.name for x in self.table.files]
        files = Strata(self.file[self.rows], names if len(names) > 1 else [""])
        if is_stated.all():
            return files

        def unless_stated(strata: Strata) -> Strata:
            codes = np.where(is_stated, files.codes, len(files.names) + strata.codes)
            return Strata(codes, files.names + strata.names).where(np.ones(len(arm), bool))

        def assign(strata: Strata) -> Assignment:
            return self._assignment(unless_stated(strata), cluster)

        strata = files
        for column in self.stratified:
            strata = strata.split(self.variables[column][self.rows], arm)
        if self.stratified:
            self._state(
                f"You said that the offers' probabilities were set by {quoted(self.stratified)}."
            )
        waves = strata
        if self.time and self.time is not cluster and self.time.name not in self.stratified:
            waves = with_waves(strata, self.time[self.rows], assign)
            if waves is not strata:
                self._state(
                    f"The offers' shares changed with '{self.time.name}', so each wave has its own "
                    "probabilities."
                )
        if len(shards := self.table.shards) > 1:
            codes = np.repeat(np.arange(len(shards)), [*shards.values()])[self.rows]
            strata, waves = waves, with_shards(waves, Strata(codes, [*shards]), assign)
            if waves is not strata:
                self._state("The offers' shares differ between the files, so each has its own.")
        return unless_stated(waves)

    def _overlapping(self, strata: Strata) -> Strata:
        """A stratum that lacks an offer says nothing about it."""
        lacks = strata.lacking(self.arm) & np.isnan(self.stated[self.rows])
        if not lacks.any():
            return strata
        gaps = strata.describe_gaps(self.arm, self.observed.labels, lacks)
        if lacks.mean() > MOST_LEFT_OUT:
            self.table.refuse(
                f"the offers do not overlap: {lacks.mean():.0%} of the rows are in strata that "
                f"lack an offer ({gaps}). No effect can be measured there. Remove those rows, or "
                "use coarser strata if the probabilities were the same within them."
            )
        # A warning goes with every export, so only a note names the strata of a few people.
        is_few = np.bincount(strata.codes)[strata.codes] < LEAST_ROWS
        large = strata.describe_gaps(self.arm, self.observed.labels, lacks & ~is_few)
        text = f"{lacks.sum():,} rows are left out, since their strata lack an offer"
        self.notices.append(Notice("warning", f"{text}: {large}." if large else f"{text}."))
        if small := strata.describe_gaps(self.arm, self.observed.labels, lacks & is_few):
            self.notices.append(Notice("info", f"Of the smallest strata, {small}."))
        self.rows = self.rows[~lacks]
        return strata.where(~lacks)

    def _assignment(self, strata: Strata, cluster: Variable | None) -> Assignment:
        stated, person = self.stated[self.rows], self.observed.person[self.rows]
        return Assignment(
            arm=self.arm,
            probability=np.where(np.isnan(stated), strata.shares(self.arm), stated),
            stratum=strata.codes,
            unit=clusters.independent_units(person, cluster[self.rows]) if cluster else person,
            is_clustered=cluster is not None,
        )

    def _check_clusters(self, assignment: Assignment, cluster: Variable | None) -> None:
        if cluster is None:
            return
        for arm, label in enumerate(self.observed.labels):
            n_clusters = len(np.unique(assignment.unit[assignment.arm == arm]))
            if n_clusters < clusters.LEAST_CLUSTERS_AN_OFFER:
                self.table.refuse(
                    f"'{label}' went to only {n_clusters} of the groups in '{cluster.name}', and "
                    f"the minimum is {clusters.LEAST_CLUSTERS_AN_OFFER}. Randomise more groups."
                )
        is_an_amount = cluster.is_ordered and not clusters.is_like_an_identifier(cluster)
        if is_an_amount and assignment.imbalance(cluster[self.rows]).p_value < QUESTION_LEVEL / 10:
            self.table.refuse(
                f"the offers follow the size of '{cluster.name}', so its groups were not "
                f"randomised. {AS_A_LOG}"
            )
        groups = f"{len(np.unique(assignment.unit)):,} whole groups by '{cluster.name}'"
        basis = "as --cluster says" if self.roles.cluster else "as the data shows"
        self._state(f"Offers went to {groups}, {basis}. Folds and intervals go by those groups.")

    def _test_columns(self, assignment: Assignment, cluster: Variable | None) -> Verdicts:
        """Every column counts, whether it is a feature or not."""
        rows, observed = self.rows, self.observed
        orders = [self.time[rows]] if self.time and self.time is not cluster else []
        if self.id_column and (name := self.table.find(self.id_column)) not in self.after:
            orders.append(Variable.order_of(self.variables[name])[rows])
        predictors = Predictors(
            assignment,
            Aftermath(self.arm, observed.revenue[rows], observed.cost[rows], self.file[rows]),
            set(self.stratified),
            has_stated_probabilities=not np.isnan(self.stated).any(),
        )
        tested = [x[rows] for x in self.free if x is not cluster and x.name not in self.scores]
        return predictors.test(tested, orders)

    def _design(
        self,
        strata: Strata,
        assignment: Assignment,
        cluster: Variable | None,
        balance: dict[str, float],
    ) -> Design:
        return Design(
            offers=self.observed.labels,
            cluster=cluster.name if cluster else None,
            n_clusters=len(np.unique(assignment.unit)) if cluster else None,
            strata=strata.summary(self.arm),
            balance=balance,
            statements=self.statements,
        )

    def _state(self, text: str) -> None:
        self.statements.append(Notice("info", text))
