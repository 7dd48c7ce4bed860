"""A run's encoder and model as one ONNX graph, traced from the modules that `allocate` runs."""

import logging
import threading
import warnings
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from shadowprice.allocation.constraints.prices import Repricing
from shadowprice.data.encoding import Encoder, Feature
from shadowprice.data.parsing import BLANKS
from shadowprice.data.table import Table
from shadowprice.live.policy import BLANK
from shadowprice.live.record import Input
from shadowprice.training.device import full_precision
from shadowprice.uplift.core.model import UpliftModel

_UNKNOWN = "\N{REPLACEMENT CHARACTER} unknown"
_INT64 = 7
_EXPORTING = threading.Lock()  # The exporter keeps global state.


class _Inputs:
    """The encoder as tables, whose every entry it has worked out itself.

    A number's inputs follow straight lines between points, which are sums of ramps. A text's
    inputs are a row of `rows`.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.inputs: list[Input] = []
        width = encoder.width
        bias, rows = np.zeros(width), np.zeros((1, width))
        ramps, rises, direct = [np.array([[0, 0, 0.0]])], [np.zeros((1, width))], []
        for feature, at in encoder.places():
            if feature.is_context:
                continue
            if feature.kind in ("text", "id"):
                labels = [*dict.fromkeys((_UNKNOWN, *BLANKS, *feature.levels, *feature.ranked))]
                places = {label: len(rows) + place for place, label in enumerate(labels)}
                self.inputs.append(Input(feature.name, "text", places, places.pop(_UNKNOWN)))
                rows = np.r_[rows, _encoded(feature, pa.array(labels), at, width)]
                continue
            self.inputs.append(Input(feature.name, feature.kind))
            direct.append((np.arange(width) == at.start) & (feature.kind == "score"))
            if feature.kind == "score":
                continue
            points = np.unique(np.array([BLANK, BLANK / 2, *feature.knots], np.float32)).astype(
                float
            )
            values = _encoded(feature, pa.array(points, mask=points == points[0]), at, width)
            bias += values[0]
            ramps.append(np.c_[[len(direct) - 1] * len(values[1:]), points[:-1], np.diff(points)])
            rises.append(np.diff(values, axis=0))
        column, start, length = np.concatenate(ramps).T
        self._column = torch.tensor(column).long()
        self._start, self._slope, self._rises, self._bias, self._rows, self._direct = (
            torch.tensor(np.array(x)).float()
            for x in (start, 1 / length.clip(1e-30), np.concatenate(rises), bias, rows, direct)
        )
        self.n_numbers, self._has_scores = len(direct), bool(np.any(direct))

    def __call__(self, numbers: Tensor, levels: Tensor) -> Tensor:
        features = self._bias + nn.functional.embedding(levels, self._rows).sum(1)
        if self.n_numbers:
            ramps = (numbers.index_select(1, self._column) - self._start) * self._slope
            features = features + ramps.clamp(0, 1) @ self._rises
        return features + numbers @ self._direct if self._has_scores else features


def _encoded(feature: Feature, cells: pa.Array, at: slice, width: int) -> np.ndarray:
    """A date is given as its days before the send."""
    own = feature if feature.kind != "date" else replace(feature, kind="number")
    table = Table("", pa.table({feature.name: cells}), "")
    rows = np.zeros((len(cells), width))
    rows[:, at] = Encoder((own,), None).encode_piece(table)[0]
    return rows


def graph_of(model: UpliftModel, repricing: Repricing | None) -> tuple[bytes, list[Input]]:
    """From `numbers` and `levels` to `gain` and `cost`, each people × offers."""
    encode = _Inputs(model.blueprint.encoder)

    class Graph(nn.Module):
        """The model is no part of it, so that its sizes and weights are traced as constants."""

        def forward(self, numbers: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
            found = model.served(encode(numbers, levels))
            cost = found.cost * repricing.factor + repricing.added if repricing else found.cost
            return found.revenue, cost

    n_levels = len(encode.inputs) - encode.n_numbers
    example = torch.zeros(3, encode.n_numbers), torch.zeros(3, n_levels, dtype=torch.long)
    people = torch.export.Dim("people")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with _EXPORTING, warnings.catch_warnings(action="ignore"), torch.no_grad(), full_precision():
        program = torch.onnx.export(
            Graph().eval(),
            example,
            output_names=["gain", "cost"],
            dynamic_shapes=({0: people}, {0: people}),
            custom_translation_table={torch.ops.aten.searchsorted.Tensor: _searchsorted},
            verbose=False,
        )
    assert program
    graph = program.model_proto
    for node in graph.graph.node:  # They name this machine's files.
        del node.metadata_props[:]
    return graph.SerializeToString(), encode.inputs


def _searchsorted(ordered: Any, values: Any) -> Any:
    """ONNX has no such operator."""
    op = import_module("onnxscript").opset18
    is_above = op.Greater(op.Unsqueeze(values, [-1]), ordered)
    return op.ReduceSum(op.Cast(is_above, to=_INT64), [-1], keepdims=0)
