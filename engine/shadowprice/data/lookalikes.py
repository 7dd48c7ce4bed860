"""Logged people who are the experiment's own, though no id says so."""

import numpy as np
import pandas as pd

from shadowprice.data.dataset import Dataset
from shadowprice.data.sampling import generator

_PIECE_ROWS = 2**14


def logged_people(experiment: Dataset, features: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The log's `person`, where a row with one experiment person's own features becomes them.

    Otherwise a log that repeats the experiment would tell a model the outcomes that judge it.
    Outcomes are not compared: to set rows aside by them would bias the log.
    """
    own = pd.DataFrame({"key": _keys(experiment.features), "person": experiment.person})
    own = own.drop_duplicates().drop_duplicates("key", keep=False)
    place = pd.Index(own["key"]).get_indexer(_keys(features))
    is_found = (place >= 0) & ~np.isin(person, experiment.person)
    person = person.copy()
    person[is_found] = own["person"].to_numpy()[place[is_found]]
    return person


def _keys(features: np.ndarray) -> np.ndarray:
    weights = generator("lookalikes").integers(2**64, size=features.shape[1], dtype=np.uint64)
    pieces = np.array_split(features, len(features) // _PIECE_ROWS + 1)
    return np.concatenate([piece.view(np.uint32) @ weights for piece in pieces])
