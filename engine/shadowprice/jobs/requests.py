"""A job's request: the keywords for its verb, as JSON."""

import json
from typing import Any

from pydantic_core import to_json

from shadowprice.options.model import Options
from shadowprice.runs.kinds import RUN_KINDS

COMPARISON, ADOPTION = "comparison", "adoption"
# By the kind of job.
VERBS = {kind.job: kind.verb for kind in RUN_KINDS.values()} | {
    COMPARISON: "compare",
    ADOPTION: "adopt",
}

_STORED_NAMES = {"arm_costs": "arm_cost", "arm_shares": "arm_share", "budgets": "train_budget"}


def request_of(options: Options) -> str:
    arguments = {name: value for name, value in options if name != "progress"}
    return to_json({"arguments": arguments}).decode()


def arguments_of(request: str) -> dict[str, Any]:
    content = json.loads(request)
    return content["arguments"] if "arguments" in content else _from_setup(content)


def _from_setup(request: dict[str, Any]) -> dict[str, Any]:
    """A workspace from 0.2.0 holds its training and comparison requests in parts."""
    setup = request["setup"]
    stored = setup["roles"] | request.get("settings", {})
    arguments = {_STORED_NAMES.get(name, name): value for name, value in stored.items()}
    arguments |= {"rct": setup["experiment"], "obs": setup["log"], "out": request["out"]}
    if contest := request.get("contest"):
        arguments |= {
            "methods": contest["entries"],
            "reference": contest["reference"],
            "seeds": contest["seeds"],
            "budget_per_head": contest["budgets"],
            "build_log": contest["builds_log"],
            "settings": contest["settings"],
            "predictions": request["own"],
        }
    return arguments
