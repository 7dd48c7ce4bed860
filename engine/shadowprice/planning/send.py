"""One send: the rules that it keeps, its randomised slice, and what that slice can find."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from shadowprice.allocation.constrained_planner import RulePrice
from shadowprice.allocation.constraints.constraint_set import SLICE, ConstraintSet
from shadowprice.allocation.constraints.slices import Slice, draw_old_slice, draw_slice
from shadowprice.allocation.evaluation.power import detectable_difference
from shadowprice.data.memory import require_memory
from shadowprice.data.notices import Notice
from shadowprice.data.sampling import generator
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.planning import OLD_SEND, PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.figures import Exploration
from shadowprice.runs.uplift_run import UpliftRun

# A plan with rules needs these for each person, and with a slice or clusters, for each offer too.
_BYTES_PER_PERSON, _BYTES_PER_CHOICE = 80, 100


@dataclass(frozen=True)
class Send:
    """The same run, audience and label always draw the same slice, and any others a new one."""

    run: UpliftRun
    audience: Audience
    terms: PlanTerms

    @property
    def is_measurable(self) -> bool:
        """A list by cluster can be replayed only on an experiment with the same clusters."""
        listed = self.terms.cluster
        return not listed or column_key(listed) == column_key(self.run.record.design.cluster or "")

    @property
    def notices(self) -> list[Notice]:
        text = (
            f"The experiment was not randomised by '{self.terms.cluster}', so it cannot measure a "
            "list that is. The totals are the model's predictions, and no interval is claimed."
        )
        return [] if self.is_measurable else [Notice("warning", text)]

    def constraints(self, explore: float) -> ConstraintSet | None:
        if not (self.terms.rules or explore or self.terms.cluster or self.audience.suppressed):
            return None
        labels, n_people = self.run.labels, len(self.audience)
        is_whole = explore or self.terms.cluster
        require_memory(
            n_people * (_BYTES_PER_CHOICE * len(labels) if is_whole else _BYTES_PER_PERSON),
            f"A plan with rules, clusters or a slice for {n_people:,} people",
            "Go without them, split the audience, or use a larger machine.",
        )
        draw = self._draw(explore) if explore else None
        rules = self.terms.parsed_rules
        people, is_suppressed = self.audience.people, self.audience.is_suppressed
        return ConstraintSet.of(rules, labels, people, n_people, draw, is_suppressed)

    def slice_share(self, difference: float) -> float:
        """The slice that finds this effect per customer, of any offer, four times in five."""
        everyone = self.constraints(explore=1)
        assert everyone and everyone.slice
        sizes = self._sizes(everyone.slice)
        needed = _least(self._detectable(sizes, everyone.slice.n_offers), difference)
        if needed > len(sizes):
            cluster = self.run.record.design.cluster
            units = f"groups of '{cluster}'" if cluster else "people"
            raise InputError(
                f"Finding an effect of {difference:g} takes {needed:,} {units}, and only "
                f"{len(sizes):,} can be randomised. Look for a larger effect, or use a larger "
                "audience."
            )
        return needed / len(sizes)

    def exploration(self, drawn: Slice | None, rules: list[RulePrice]) -> Exploration | None:
        if drawn is None or (drawn.arm < 0).all() or not self.run.has_rows:
            return None
        n_units = len(np.unique(self._unit[drawn.arm >= 0]))
        lost = next((x.revenue_lost for x in rules if x.rule == SLICE), None)
        detects = self._detectable(self._sizes(drawn), drawn.n_offers)
        return Exploration(int((drawn.arm >= 0).sum()), detects(n_units), lost)

    def share_to_find(self, difference: float) -> float:
        """As `slice_share`, but quick, since it takes no account of rules. It may pass 1."""
        cluster, table = self.run.record.design.cluster, self.audience.table
        is_clustered = cluster and (table is None or table.has(cluster))
        sizes = np.bincount(self._unit) if is_clustered else np.ones(len(self.audience))
        return _least(self._detectable(sizes, len(self.run.labels)), difference) / len(sizes)

    def _draw(self, share: float) -> Callable[[np.ndarray], Slice]:
        record = self.run.record
        if not self.is_measurable:
            raise InputError(
                f"The experiment was not randomised by '{self.terms.cluster}', so a slice that is "
                "could not join it in the next round. Go without the slice, or without --cluster."
            )
        purpose = f"slice {record.experiment.sha256}"
        if self.terms.send == OLD_SEND and not record.design.cluster:
            return partial(
                draw_old_slice, share=share, rng=generator(purpose, record.settings.seed)
            )
        run = record.log and record.log.sha256, record.settings.method, record.roles.revenue
        send = f"{purpose} {run} {self.audience.hashes.sum()} {self.terms.send}"
        rng = generator(send, record.settings.seed)
        return partial(draw_slice, share=share, rng=rng, unit=self._unit)

    @cached_property
    def _unit(self) -> np.ndarray:
        """People or clusters, numbered by their content, so that the rows' order is no matter."""
        audience, cluster = self.audience, self.run.record.design.cluster
        if cluster and audience.table and not audience.table.has(cluster):
            audience.table.refuse(
                f"the experiment gave offers to whole groups of '{cluster}', so a slice must too, "
                "and there is no such column. Add it, or go without the slice."
            )
        unit = audience.clusters(cluster) if cluster else np.arange(len(audience))
        content = np.zeros(unit.max() + 1, np.uint64)
        np.add.at(content, unit, audience.hashes)
        return content.argsort(kind="stable").argsort()[unit]

    def _sizes(self, drawn: Slice) -> np.ndarray:
        """Of the units that could be drawn."""
        return np.unique(self._unit[drawn.n_eligible > 1], return_counts=True)[1]

    def _detectable(self, sizes: np.ndarray, n_offers: int) -> Callable[[int], float]:
        """The effect per customer that a slice of so many units finds."""
        evidence = self.run.evidence
        residual = evidence.residuals.numpy()
        variance, mean_size = float(residual.var(ddof=1)), 1.0
        if is_clustered := bool(self.run.record.design.cluster and len(sizes)):
            n_peers = sizes @ (sizes - 1) / sizes.sum()
            variance += n_peers * _covariance_within(residual, evidence.person.numpy())
            mean_size = float(sizes.mean())

        def detects(n_units: int) -> float:
            people_each = max(n_units, 1e-9) * mean_size / n_offers
            freedom = n_units - n_offers if is_clustered else np.inf
            return detectable_difference(variance, people_each, n_offers - 1, freedom)

        return detects


def _least(detects: Callable[[int], float], difference: float) -> int:
    return bisect_left(range(10**15), True, key=lambda n: detects(n) <= difference)


def _covariance_within(residual: np.ndarray, cluster: np.ndarray) -> float:
    """Between two people of one cluster."""
    centred, sizes = residual - residual.mean(), np.bincount(cluster)
    products = np.square(np.bincount(cluster, centred)).sum() - centred @ centred
    return float(np.clip(products / max(1, sizes @ (sizes - 1)), 0, centred.var()))
