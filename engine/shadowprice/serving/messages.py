"""What the service takes and gives, and its OpenAPI description."""

from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, TypeAdapter
from pydantic.json_schema import models_json_schema

from shadowprice.live.policy import MAX_ID

MAX_BODY, MAX_BATCH = 2**20, 1_000

Id = StrictInt | Annotated[str, Field(min_length=1, max_length=MAX_ID, pattern=r"^[^\x00]*$")]
Amount = Annotated[float, Field(allow_inf_nan=False, ge=-1e15, le=1e15)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: Id


class Visit(_Message):
    """A customer who is to get an offer, or the control. A feature that is absent is blank."""

    features: dict[str, Any]


class Decision(_Message):
    """The same id always gets the same one. `propensity` is the chance of this treatment."""

    treatment: str | int | float
    propensity: float
    expected_cost: float


class Outcome(_Message):
    """What came of a decision. A later report replaces the amounts that it gives."""

    revenue: Amount | None = None
    cost: Annotated[Amount, Field(ge=0)] | None = None


class Status(BaseModel):
    """`spent` includes what is `reserved` for costs that are not yet known.

    `absent` counts the decisions whose requests lacked each column.
    """

    budget: float
    spent: float
    reserved: float
    planned: float
    decisions: int
    shadow_price: float
    mix: dict[str, int]
    absent: dict[str, int]
    paused: bool
    policy: str


class Problem(BaseModel):
    error: str


BATCHES: dict[type[BaseModel], TypeAdapter[Any]] = {
    Visit: TypeAdapter(Annotated[list[Visit], Field(max_length=MAX_BATCH)]),
    Outcome: TypeAdapter(Annotated[list[Outcome], Field(max_length=MAX_BATCH)]),
}


def description(features: list[str]) -> dict[str, Any]:
    models = Visit, Decision, Outcome, Status, Problem
    template = "#/components/schemas/{model}"
    _, schemas = models_json_schema([(x, "validation") for x in models], ref_template=template)
    named = schemas["$defs"]
    named["Visit"]["properties"]["features"]["properties"] = {name: {} for name in features}

    def body(model: type, is_batched: bool = False) -> dict[str, Any]:
        one = {"$ref": template.format(model=model.__name__)}
        several = {"type": "array", "items": one, "maxItems": MAX_BATCH}
        schema = {"oneOf": [one, several]} if is_batched else one
        return {"description": model.__name__, "content": {"application/json": {"schema": schema}}}

    def post(summary: str, given: type, answer: type) -> dict[str, Any]:
        responses = {"200": body(answer, True), "default": body(Problem)}
        request = body(given, True) | {"required": True}
        return {"post": {"summary": summary, "requestBody": request, "responses": responses}}

    def get(summary: str, answer: dict[str, Any] | None = None) -> dict[str, Any]:
        responses = {"200": answer or {"description": summary}, "default": body(Problem)}
        return {"get": {"summary": summary, "responses": responses}}

    return {
        "openapi": "3.1.0",
        "info": {"title": "Shadowprice", "version": version("shadowprice")},
        "paths": {
            "/decide": post("Decide for a customer, or for several", Visit, Decision),
            "/outcome": post("Report what came of decisions", Outcome, Outcome),
            "/status": get("Where the campaign stands", body(Status)),
            "/health": get("Whether decisions can be recorded"),
            "/metrics": get("Metrics for Prometheus"),
        },
        "components": {
            "schemas": named,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"token": []}],
    }
