"""The simulator of "Beyond IPS": users and ads in a cube, and sums of Gaussian bumps over both."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

AIMS = (0.95, 1.0, 1.05, 1.1, 1.15, 1.2)
_SCANNED_REQUESTS = 1_000
_USERS, _ADS = (np.random.default_rng(n).uniform(-1, 1, (n, 3)) for n in (10_000, 1_000))


@dataclass(frozen=True)
class Bumps:
    heights: np.ndarray
    centres: np.ndarray
    widths: np.ndarray

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        centre: np.ndarray,
        n: int = 200,
        box: float = 0.3,
        least: float = 0.1,
    ) -> "Bumps":
        centres = centre + rng.uniform(-box, box, (n, 6))
        return cls(rng.uniform(least, 1, n), centres, rng.uniform(0.3, 0.5, (2, n)))

    def scores(self, users: np.ndarray, ads: np.ndarray) -> np.ndarray:
        """For each request's user, and each of its ads."""

        def near(points: np.ndarray, side: int) -> np.ndarray:
            centres = self.centres[:, 3 * side : 3 * side + 3]
            distance = (points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)
            return np.exp(np.float32(-distance / 2 / self.widths[side] ** 2))

        distinct, place = np.unique(users, return_inverse=True)
        table = near(_USERS[distinct], 0) * np.float32(self.heights) @ near(_ADS, 1).T
        return table[place[:, None], ads]


class World:
    """One truth, one logging policy, and the grid from which candidates are chosen."""

    def __init__(self, seed: int) -> None:
        self._rng = rng = np.random.default_rng([seed, 6])
        self._truth = Bumps.draw(rng, np.zeros(6), 400, 0.5, 0.2)
        self._centre = rng.uniform(-0.5, 0.5, 6)
        self._log = Bumps.draw(rng, self._centre)
        users, ads = self._requests(_SCANNED_REQUESTS)
        truth, logged = (x.scores(users, ads) for x in (self._truth, self._log))
        self._scale = 0.15 / truth.mean()
        rows = np.arange(len(users))
        shown = logged.argmax(1)
        grid = []
        for point in product(np.linspace(-0.5, 1, 16), np.linspace(-1, 1, 21)):
            own = self._candidate(*point).scores(users, ads)
            ratio = own[rows, shown] / own.max(1).sum() / (logged.max(1) / logged.max(1).sum())
            ratio = ratio.clip(max=100).astype(float)
            value = truth[rows, own.argmax(1)].mean() / truth[rows, shown].mean()
            grid.append((*point, value, ratio.mean() ** 2 / (ratio**2).mean()))
        self._grid = pd.DataFrame(grid, columns=["along", "across", "value", "ess"])

    def draw(self, target_ess: float, n_requests: int) -> tuple[pd.DataFrame, np.ndarray]:
        """A long table with the logged rows' true `rate` and `click`, and each policy's value."""
        policies = [self._log]
        for aim in AIMS:
            miss = (self._grid["value"] - aim).abs()
            near = self._grid[miss <= (0.03 if miss.min() <= 0.03 else 0.06)]
            if len(near):
                point = near.loc[(near["ess"] - target_ess).abs().idxmin()]
                policies.append(self._candidate(point["along"], point["across"]))
        users, ads = self._requests(n_requests)
        rows = np.arange(n_requests)
        truth = (self._scale * self._truth.scores(users, ads)).clip(0, 1)
        parts, values = [], []
        for place, policy in enumerate(policies):
            shown = policy.scores(users, ads).argmax(1)
            rate = truth[rows, shown].astype(float)
            values.append(rate.mean())
            part = pd.DataFrame(
                np.c_[_USERS[users], _ADS[ads[rows, shown]]], columns=list("abcxyz")
            )
            outcomes = {"rate": rate, "click": (self._rng.random(n_requests) < rate) * 1.0}
            part = part.assign(request=rows, policy=f"p{place}")
            parts.append(part.assign(**outcomes) if policy is self._log else part)
        return pd.concat(parts, ignore_index=True), np.array(values)

    def _requests(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        return self._rng.integers(len(_USERS), size=n), self._rng.integers(len(_ADS), size=(n, 10))

    def _candidate(self, along: float, across: float) -> Bumps:
        side = self._rng.normal(size=6)
        side -= side @ self._centre / (self._centre @ self._centre) * self._centre
        return Bumps.draw(self._rng, along * self._centre + across * side / np.linalg.norm(side))
