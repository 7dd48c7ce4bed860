"""Can these conversion rates be trusted? Every answer comes from rows scored out of fold."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from shadowprice.allocation.evaluation.interval import NORMAL, Interval
from shadowprice.conversion.calibration import calibrate
from shadowprice.conversion.fitting import SEGMENT
from shadowprice.conversion.losses import LEAST_PROPENSITY

Space = Literal["clicks", "impressions"]

BY_RATE = "predicted rate"
BY_PROPENSITY = "click probability"
_NEGLIGIBLE, _NEGLIGIBLE_IN_A_GROUP = 0.02, 0.1


@dataclass(frozen=True)
class Miss:
    """A group whose predicted rate differs significantly from the observed one."""

    grouping: str
    group: str
    predicted: float
    observed: float


@dataclass(frozen=True)
class CalibrationReport:
    """`ratio` is the predicted rate over the observed one. `misses` has the clearest first."""

    verdict: Literal["calibrated", "too-high", "too-low"]
    predicted: float
    observed: float
    ratio: Interval
    misses: list[Miss]


class Audit:
    """`rate` has a prediction for each row of `evidence`, whose `ctr` gives the weights."""

    def __init__(self, evidence: pd.DataFrame, rate: np.ndarray) -> None:
        self.evidence = evidence
        self.rate = rate.astype(float).clip(1e-6, 1 - 1e-6)
        self._is_click = evidence["click"].to_numpy()
        self._clicks = evidence[self._is_click]
        self._predicted = self.rate[self._is_click]
        self._converted = self._clicks["conversion"].to_numpy()
        inverse = 1 / self._clicks["ctr"].to_numpy(float).clip(LEAST_PROPENSITY)
        self._weights = {"clicks": np.ones(len(inverse)), "impressions": inverse}
        self._has_repeats = not self._clicks["person"].is_unique

    def calibrated(self) -> "Audit":
        """Each fold's rates are corrected by the other folds' clicks."""
        fold = self.evidence["fold"].to_numpy()
        scores = logit(self.rate)
        clicked = scores[self._is_click], self._converted, self._weights["impressions"]
        corrected = scores.copy()
        for own in np.unique(fold):
            slope, shift = calibrate(*(x[fold[self._is_click] != own] for x in clicked))
            corrected[fold == own] = slope * scores[fold == own] + shift
        return Audit(self.evidence, expit(corrected))

    @cached_property
    def groupings(self) -> dict[str, pd.Categorical]:
        segments = {
            name.removeprefix(SEGMENT): pd.Categorical(self._clicks[name])
            for name in self._clicks
            if name.startswith(SEGMENT)
        }
        by_propensity = self._quantile_groups(
            self.evidence["ctr"].to_numpy(), 5, self.evidence["weight"]
        )
        by_rate = self._quantile_groups(self.rate, 10, self.evidence["click"])
        return {BY_RATE: by_rate, BY_PROPENSITY: by_propensity} | segments

    def table(self, space: Space, grouping: str | None = None) -> pd.DataFrame:
        """Each group's `predicted` and `observed` rates, and the latter's standard `error`."""
        weight = self._weights[space]
        predicted = self._predicted
        everyone = pd.Categorical.from_codes(np.zeros(len(weight), int), ["all"])
        groups = self.groupings[grouping] if grouping else everyone

        def total(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(groups.codes, values, len(groups.categories))

        size = total(weight).clip(1e-12)
        mean = total(weight * predicted) / size
        observed = total(weight * self._converted) / size
        residual = weight * (self._converted - predicted - (observed - mean)[groups.codes])
        variance = total(residual**2)
        if self._has_repeats:
            keys = [groups.codes, self._clicks["person"].to_numpy()]
            variance = total(residual * pd.Series(residual).groupby(keys).transform("sum"))
        # A group with few conversions would otherwise look certain.
        variance = np.maximum(variance, total(weight**2 * predicted * (1 - predicted)))
        table = pd.DataFrame(
            {"group": groups.categories, "clicks": total(None), "predicted": mean}
        ).assign(observed=observed, error=np.sqrt(variance) / size)
        return table[table["clicks"] > 0]

    def calibration(self, space: Space) -> CalibrationReport:
        overall = self.table(space).iloc[0]
        predicted, observed = float(overall["predicted"]), float(overall["observed"])
        ratio = predicted / observed
        margin = float(np.exp(NORMAL * overall["error"] / observed))
        is_off = abs(np.log(ratio)) > max(np.log(margin), _NEGLIGIBLE)
        verdict: Literal["too-high", "too-low"] = "too-high" if ratio > 1 else "too-low"
        interval = Interval(ratio, ratio / margin, ratio * margin)
        return CalibrationReport(
            verdict if is_off else "calibrated", predicted, observed, interval, self._misses(space)
        )

    def coverage(self) -> tuple[float, float]:
        """The weights' effective sample size, and the share of impressions too rare to audit."""
        weight = self._weights["impressions"]
        is_rare = self.evidence["ctr"] < LEAST_PROPENSITY
        share = np.average(is_rare, weights=self.evidence["weight"])
        return float(weight.sum() ** 2 / (weight**2).sum()), float(share)

    def scores(self, space: Space) -> dict[str, float]:
        from sklearn import metrics

        weight = self._weights[space]
        tenths = self.table(space, BY_RATE)
        sizes = np.bincount(self.groupings[BY_RATE].codes, weight)[tenths.index]
        gaps = (tenths["predicted"] - tenths["observed"]).abs()
        pair = self._converted, self._predicted
        return {
            "auc": metrics.roc_auc_score(*pair, sample_weight=weight),
            "log_loss": metrics.log_loss(*pair, sample_weight=weight),
            "calibration_error": float(np.average(gaps, weights=sizes)),
        }

    def _misses(self, space: Space) -> list[Miss]:
        """At most one for each grouping. The bar rises with the number of groups looked at."""
        table = pd.concat([self.table(space, name).assign(by=name) for name in self.groupings])
        gap = (table["predicted"] - table["observed"]).abs()
        table = table.assign(z=gap / table["error"])
        is_material = gap > _NEGLIGIBLE_IN_A_GROUP * table["predicted"]
        found = table[is_material & (table["z"] > -ndtri(0.025 / len(table)))]
        found = found.sort_values("z", ascending=False).drop_duplicates("by")
        return [Miss(x.by, x.group, x.predicted, x.observed) for x in found.itertuples()]

    def _quantile_groups(
        self, values: np.ndarray, n_groups: int, weights: pd.Series
    ) -> pd.Categorical:
        shares = np.arange(1, n_groups) / n_groups
        edges = np.quantile(values, shares, weights=weights.to_numpy(float), method="inverted_cdf")
        ends = np.unique(np.r_[0, edges, 1].round(4))
        names = [f"{low:.2%} to {high:.2%}" for low, high in pairwise(ends)]
        return pd.Categorical.from_codes(ends[1:-1].searchsorted(values[self._is_click]), names)


def hidden_driver_factors(strength: float) -> tuple[float, float]:
    """How far a hidden trait would move the true rate over all impressions, down and up.

    Half of all people have the trait. It multiplies their click rate by `strength`, and either
    multiplies or divides their conversion rate by as much.
    """
    overlap = ((strength - 1) / (strength + 1)) ** 2
    return 1 / (1 + overlap), 1 / (1 - overlap)
