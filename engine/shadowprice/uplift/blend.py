"""The default method's model: its sources of scores, blended and corrected for each fold."""

import numpy as np
import torch
from torch import Tensor

from shadowprice.uplift.bilevel.bridges import RegionalBridge
from shadowprice.uplift.bilevel.regions import Regions
from shadowprice.uplift.calibration import Calibrator
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import Towers, TowerShape
from shadowprice.uplift.core.splits import N_MEMBERS, by_fold
from shadowprice.uplift.splines.model import Splines
from shadowprice.uplift.student import Student, people_to_imitate

# Of the runs that were saved before blueprints recorded it. It must not follow the defaults.
_UNRECORDED_SHAPE = TowerShape((16, 16), (16, 8), soft_steps=5, centring=True)


class Blend(UpliftModel):
    """The experiment gives the Teacher and `splines`; a log gives the Target and `log_splines`."""

    shares: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        encoder, n_arms = blueprint.encoder, len(blueprint.offers)
        shape = blueprint.towers or _UNRECORDED_SHAPE
        self.teacher = Towers(encoder, n_arms, N_MEMBERS, shape, blueprint.shapes)
        self.target: Towers | None = None
        self.splines: Splines | None = None
        self.log_splines: Splines | None = None
        self.bridge: RegionalBridge | None = None
        if blueprint.n_log_members:
            self.target = Towers(encoder, n_arms, blueprint.n_log_members, shape, blueprint.shapes)
            self.target.branch(N_MEMBERS)
        if blueprint.layout > 1:
            self.splines = Splines()
            self.register_buffer("shares", torch.zeros(n_arms, 1))
        if self.splines and self.target:
            self.log_splines = Splines()
            widths = (encoder.width, *shape.bridge_widths)
            self.bridge = RegionalBridge(Regions(encoder.width), widths, n_arms)
        self.student = Student() if blueprint.layout > 2 else None
        n_towers, n_inputs = len(self.towers), self.teacher.steps.width
        n_sources = n_towers + bool(self.splines) + 3 * bool(self.log_splines)
        self.revenue = Calibrator(n_sources, n_arms, n_inputs)
        # Costs often follow purchases, so calibrated revenue is one more source for them.
        self.cost = Calibrator(n_towers + 1, n_arms, n_inputs)

    @property
    def towers(self) -> list[Towers]:
        return [self.teacher] if self.target is None else [self.target, self.teacher]

    def log_propensities(self, features: Tensor) -> Tensor | None:
        return self.target.propensities(features) if self.target else None

    def gates(self, features: Tensor) -> Tensor:
        assert self.bridge
        return self.bridge.gates(features)

    def distil(self, features: np.ndarray) -> None:
        assert self.student
        people = map(self._place, people_to_imitate(features, self.blueprint.encoder))
        towers = [x for towers in self.towers for x in (towers.baseline, towers.effect)]
        self.student.fit(towers, self._students_inputs, self, self.units, *people)

    def average(self, features: Tensor) -> Tensor:
        if self.student and self.student.is_served:
            return self.student(self._students_inputs(features), self.units)
        return super().average(features)

    def _students_inputs(self, features: Tensor) -> list[Tensor]:
        inputs = self.teacher.steps(features)
        return [inputs, *(x(inputs).flatten(0, 1) for x in (self.splines, self.log_splines) if x)]

    def forward(self, features: Tensor) -> Tensor:
        inputs = self.teacher.steps(features)
        outputs = [towers(features) for towers in self.towers]
        scores = [by_fold(output.scores) for output in outputs]
        sources = [source[:, 0] for source in scores]
        if self.splines:
            sources.append(self.splines(inputs))
        if self.log_splines:
            sources.append(self.log_scores(self.log_splines(inputs), sources[0]))
            sources += [self.gated_gap(features, sources), by_fold(outputs[0].log_propensity)]
        revenue = self.revenue(sources, inputs)
        cost = self.cost([*(source[:, 1] for source in scores), revenue], inputs)
        return self.units.means(torch.stack([revenue, cost], 1))

    def log_scores(self, splines: Tensor, target: Tensor) -> Tensor:
        """The log's splines learnt what the Target's level leaves."""
        return splines + (self.shares * target).sum(1, keepdim=True)

    def gated_gap(self, features: Tensor, sources: list[Tensor]) -> Tensor:
        """The log's lead over the experiment, where a gate is open: trust may differ there."""
        assert self.bridge
        target, teacher, splines, log_splines = sources
        opening = self.bridge.regions.opening(features)
        return opening[:, None] / 2 * (target + log_splines - teacher - splines)
