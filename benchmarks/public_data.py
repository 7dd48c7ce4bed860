"""The public experiments. SHADOWPRICE_DATA names the folder that holds them."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Public:
    """Columns that match `others` are neither features nor the offer."""

    file: str
    treatment: str
    control: object
    others: str


PUBLIC = {
    "insurance": Public("insurance/campaign.parquet", "TREATMENT", 0, "PURCHASE|UNIQUE_ID|part"),
    "charity": Public(
        "charity/karlan_list.parquet", "match", "none", "treat.*|out_.*|stateresponse.*"
    ),
    "hillstrom": Public(
        "hillstrom/hillstrom.csv", "segment", "No E-Mail", "visit|conversion|spend"
    ),
    "starbucks": Public("starbucks/training.csv.gz", "Promotion", "No", "ID|purchase"),
    "schools": Public("schools/bruhn2016.csv.gz", "treatment", 0, "school|outcome.*"),
}


@cache
def read_public(name: str) -> pd.DataFrame:
    path = Path(os.environ["SHADOWPRICE_DATA"], PUBLIC[name].file)
    return (pd.read_parquet if path.suffix == ".parquet" else pd.read_csv)(path)


def covariates(name: str) -> pd.DataFrame:
    table = read_public(name).drop(columns=PUBLIC[name].treatment)
    return table.loc[:, ~table.columns.str.fullmatch(PUBLIC[name].others)]
