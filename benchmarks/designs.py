"""Simulated experiments as they are really run: by household, by store, in waves, in two files."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

DESIGNS = ("people", "households", "stores", "waves", "two files", "rare purchases")
ROLES = {"treatment": "offer", "control": "none", "revenue": "revenue", "arm_cost": {"voucher": 1}}
_STORES, _MEAN_BASKET = 30, 80


@dataclass(frozen=True)
class SimulatedExperiment:
    """`effect` is the voucher's true effect on each of the audience."""

    files: list[pd.DataFrame]
    audience: pd.DataFrame
    effect: np.ndarray


def draw_experiment(
    design: str, seed: int, n_rows: int, has_effect: bool, n_audience: int = 10_000
) -> SimulatedExperiment:
    """Nothing but the table says how the offers were given."""
    rng = np.random.default_rng([DESIGNS.index(design), seed, n_rows, has_effect])
    table = _people(rng, n_rows)
    is_second = np.arange(n_rows) >= n_rows // 2
    share, shared = np.full(n_rows, 0.5), np.zeros(n_rows)
    if design in ("waves", "two files"):
        share, shared = np.where(is_second, 0.8, 0.2), 10.0 * is_second
    is_treated = rng.random(n_rows) < share
    if design == "waves":
        table["send_date"] = np.where(is_second, "2026-03-09", "2026-03-02")
    if design == "households":
        table["household_id"] = group = np.sort(rng.integers(0, n_rows * 2 // 5, n_rows))
        is_treated, shared = (rng.random(n_rows) < 0.5)[group], rng.normal(0, 5, n_rows)[group]
    if design == "stores":
        sizes = rng.uniform(0.5, 1.5, _STORES)
        group = rng.choice(_STORES, n_rows, p=sizes / sizes.sum())
        table["store"] = [f"S{number:02}" for number in group]
        is_treated, shared = (
            (rng.permutation(_STORES) % 2 == 1)[group],
            rng.normal(0, 3, _STORES)[group],
        )

    effect = _effect(design, table) * has_effect * is_treated
    if design == "rare purchases":
        buys = rng.random(n_rows) < _buying(table) + effect / _MEAN_BASKET
        revenue = buys * rng.lognormal(np.log(_MEAN_BASKET) - 0.5, 1, n_rows)
    else:
        revenue = 30 + 0.2 * (table["age"] - 45) + shared + effect + rng.normal(0, 5, n_rows)
    table = table.assign(
        offer=np.where(is_treated, "voucher", "none"), revenue=np.round(revenue, 2)
    )
    files = [table[~is_second], table[is_second]] if design == "two files" else [table]
    audience = _people(rng, n_audience)
    return SimulatedExperiment(files, audience, _effect(design, audience) * has_effect)


def _people(rng: np.random.Generator, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "customer_id": [f"C{number}" for number in range(n_rows)],
            "age": rng.integers(18, 75, n_rows),
            "engagement": rng.normal(size=n_rows).round(3),
            "past_spend": rng.lognormal(4, 1, n_rows).round(2),
            "past_orders": rng.poisson(2, n_rows),
            "region": rng.choice(["North", "South", "East", "West"], n_rows),
        }
    )


def _buying(people: pd.DataFrame) -> np.ndarray:
    return 0.015 + 0.005 * people["past_orders"].to_numpy()


def _effect(design: str, people: pd.DataFrame) -> np.ndarray:
    responds = 1 / (1 + np.exp(-2 * people["engagement"].to_numpy()))
    return (0.05 * _MEAN_BASKET if design == "rare purchases" else 4) * responds
