"""What a team would write by hand: FastAPI over a LightGBM S-learner, with no ledger.

It is made quick: no data frame, one call of each model, and no thread between them.
"""

import json
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import typer
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

_OUTCOMES = ["revenue", "cost"]
_SHADOW_PRICE = 3.5


class Visit(BaseModel):
    id: int | str
    features: dict[str, Any]


def train_peer(experiment: pd.DataFrame, folder: Path) -> None:
    inputs = experiment.drop(columns=["customer_id", "send_date", *_OUTCOMES])
    inputs["offer"] = inputs.pop("offer")
    levels: dict[str, Any] = dict.fromkeys(inputs)
    for name in inputs.select_dtypes(exclude=["number", "bool"]):
        inputs[name], labels = pd.factorize(inputs[name])
        levels[name] = {label: code for code, label in enumerate(labels)}
    folder.mkdir(exist_ok=True)
    (folder / "levels.json").write_text(json.dumps(levels))
    for name in _OUTCOMES:
        rows = lightgbm.Dataset(inputs.to_numpy(float), experiment[name])
        lightgbm.train({"verbose": -1}, rows, 100).save_model(folder / f"{name}.txt")


def main(folder: Path, port: int = 8000) -> None:
    levels = json.loads((folder / "levels.json").read_text())
    offers, app = [*levels.pop("offer")], FastAPI()
    models = [lightgbm.Booster(model_file=folder / f"{name}.txt") for name in _OUTCOMES]

    @app.post("/decide")
    async def decide(visit: Visit) -> dict[str, Any]:
        given = visit.features
        row = [codes.get(given[x]) if codes else given[x] for x, codes in levels.items()]
        rows = np.array([[*row, arm] for arm in range(len(offers))], float)
        revenue, cost = (model.predict(rows, num_threads=1) for model in models)
        arm = (revenue - _SHADOW_PRICE * cost).argmax()
        return {"id": visit.id, "treatment": offers[arm], "expected_cost": float(cost[arm])}

    uvicorn.run(app, port=port, log_level="warning", access_log=False)


if __name__ == "__main__":
    typer.run(main)
