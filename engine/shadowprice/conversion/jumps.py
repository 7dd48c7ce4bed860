"""Thresholds at which the conversion rate jumps. A smooth network would blur them."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.training.trees import SETTINGS, import_lightgbm, on_a_grid

_N_JUMPS = 16
_HEIGHT = 1.5
_MOST_ROWS = 60_000
_TREES = {"objective": "binary", "num_leaves": 6, "learning_rate": 0.3, "min_data_in_leaf": 50}
# Members are searched side by side, and a grid's bins show in few rows.
_ECONOMIES = {"num_threads": 1, "bin_construct_sample_cnt": 10_000}


class Jumps(nn.Module):
    """For each member, flags for whether certain inputs lie above certain thresholds."""

    column: Tensor
    threshold: Tensor
    width = _N_JUMPS

    def __init__(self, n_members: int) -> None:
        super().__init__()
        self.register_buffer("column", torch.zeros(n_members, _N_JUMPS, dtype=torch.long))
        self.register_buffer("threshold", torch.full((n_members, _N_JUMPS, 1), torch.inf))

    def forward(self, features: Tensor) -> Tensor:
        values = features.T.contiguous().index_select(0, self.column.flatten())
        return values.unflatten(0, self.column.shape).gt_(self.threshold).sub_(0.5).mul_(_HEIGHT)

    def find(
        self, member: int, features: np.ndarray, outcome: np.ndarray, continuous: list[int]
    ) -> None:
        """Keep the splits on which a few small trees gain most, at most two for an input."""
        lightgbm = import_lightgbm()
        rows = slice(None, None, len(outcome) // _MOST_ROWS + 1)
        dataset = lightgbm.Dataset(on_a_grid(features[rows]), outcome[rows])
        trees = lightgbm.train(_TREES | SETTINGS | _ECONOMIES, dataset, 25)
        gains: Counter[tuple[int, float]] = Counter()
        nodes = [tree["tree_structure"] for tree in trees.dump_model()["tree_info"]]
        for node in nodes:
            if "split_gain" in node:
                gains[node["split_feature"], node["threshold"]] += node["split_gain"]
                nodes += node["left_child"], node["right_child"]
        kept: list[tuple[int, float]] = []
        for (column, threshold), _ in gains.most_common():
            others = [other for same, other in kept if same == column]
            is_new = len(others) < 2 and all(abs(threshold - x) > 0.3 for x in others)
            if column in continuous and is_new:
                kept.append((column, threshold))
        for place, (column, threshold) in enumerate(kept[:_N_JUMPS]):
            self.column[member, place], self.threshold[member, place] = column, threshold
