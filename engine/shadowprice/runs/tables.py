"""An experiment's evidence as Parquet bytes."""

import io
from dataclasses import fields

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.solver.frontier import Predictions

_PREDICTIONS = ("predictions", "without_log", "shut_gates")


def evidence_to_bytes(evidence: Evidence) -> bytes:
    """One row for each experiment row; a matrix is a column of lists."""
    tensors: dict[str, Tensor] = {}
    for field in fields(evidence):
        value = getattr(evidence, field.name)
        if isinstance(value, Predictions):
            tensors |= {f"{field.name}_revenue": value.revenue, f"{field.name}_cost": value.cost}
        elif value is not None:
            tensors[field.name] = value
    columns = {
        name: pa.array(x.numpy())
        if x.dim() == 1
        else pa.FixedSizeListArray.from_arrays(x.flatten().numpy(), x.shape[1])
        for name, x in tensors.items()
    }
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def evidence_from_bytes(content: bytes) -> Evidence:
    table = pq.ParquetFile(io.BytesIO(content)).read()
    values: dict[str, Tensor | Predictions] = {}
    tensors = {name: _tensor(table[name].combine_chunks()) for name in table.column_names}
    for name in _PREDICTIONS:
        if f"{name}_revenue" in tensors:
            values[name] = Predictions(tensors.pop(f"{name}_revenue"), tensors.pop(f"{name}_cost"))
    return Evidence(**values, **tensors)  # type: ignore[arg-type]


def _tensor(column: pa.Array) -> Tensor:
    if pa.types.is_fixed_size_list(column.type):
        return torch.tensor(column.flatten().to_numpy()).view(len(column), -1)
    return torch.tensor(column.to_numpy())
