"""A plan frozen for live use. Its file is a zip of an ONNX graph and a JSON record."""

import hashlib
import io
import json
import uuid
import zipfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from shadowprice.data.cells import Features, day_of, label_of, number_of, plain, text_of
from shadowprice.data.io.files import replacing
from shadowprice.data.parsing import NO_VALUE, today
from shadowprice.errors import InputError
from shadowprice.live.prospect import Prospect, uniform
from shadowprice.live.record import BUDGET, FORMAT, PolicyRecord, Suppressed
from shadowprice.names import column_key

# The graph takes this for a blank number. No number that is read lies so far out.
BLANK = -2e30
MAX_ID = 256
_RECORD, _GRAPH = "policy.json", "model.onnx"
_MOST_BYTES = 10**9


class Decision(dict[str, Any]):
    """The `id`, `treatment`, `propensity` and `expected_cost`, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Request(NamedTuple):
    """`features` are those that the policy asks for, under its names."""

    id: str
    features: Features
    numbers: list[float]
    levels: list[int]


class Policy:
    """It decides at the plan's shadow prices. Only `serve` keeps count of the budget."""

    def __init__(self, content: bytes, name: str = "The policy") -> None:
        self.content, self.key = content, hashlib.sha256(content).hexdigest()[:16]
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(x.file_size for x in archive.infolist()) > _MOST_BYTES:
                    raise ValueError
                stored, self.graph = json.loads(archive.read(_RECORD)), archive.read(_GRAPH)
            is_newer = stored["format"] > FORMAT
            if not is_newer:
                self.record = PolicyRecord.model_validate(stored)
                self._one, self._many = self._session(n_rows=1), self._session()
        except Exception as error:  # The runtime's faults share no narrower class.
            raise InputError(f"{name} is damaged, or is no policy. Make it again.") from error
        if is_newer:
            raise InputError(f"{name} was saved by a newer Shadowprice. Upgrade to open it.")
        self._names = {column_key(x): x for x in self.record.columns}
        self._id_key = column_key(self.record.layout.id)

    @classmethod
    def of(cls, record: PolicyRecord, graph: bytes) -> "Policy":
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_RECORD, record.model_dump_json(indent=1))
            archive.writestr(_GRAPH, graph)
        return cls(content.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is not a policy's file. Check the path.")
        return cls(path.read_bytes(), str(path))

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.content)

    def __repr__(self) -> str:
        return f"<Policy: {self.record.promise}>"

    def summary(self) -> dict[str, Any]:
        """As `--json` prints it."""
        shown = {"budget", "expect", "until", "mix", "promise", "notices"}
        own = {"shadow_price": self.record.prices[BUDGET], "features": self.record.columns}
        return self.record.model_dump(mode="json", include=shown) | own

    def decide(self, features: Features, id: str | int | None = None) -> Decision:
        """The id parts ties and draws the slice. It may be among the features; else chance does."""
        if id is None:
            id = next((y for x, y in features.items() if column_key(str(x)) == self._id_key), None)
        is_nameless = id is None and not self._needs_id
        request = self.read(uuid.uuid4().hex if is_nameless else id, features)
        record, [prospect] = self.record, self.prospects([request])
        arm, propensity, *_ = prospect.choose(record.prices, prospect.open, record.jitter)
        treatment, cost = record.offers[arm].treatment, prospect.cost[arm]
        return Decision(id=id, treatment=treatment, propensity=propensity, expected_cost=cost)

    def read(self, id: object, given: Features) -> Request:
        """A feature that is not given is blank. One that cannot be read is refused."""
        record, names, key, name = self.record, self._names, key_of(id), ""
        features: dict[str, Any] = {}
        numbers, levels = [], []
        try:
            for spelling, value in given.items():
                if name := names.get(spelling) or names.get(column_key(str(spelling)), ""):
                    features[name] = plain(value)
            if name := names.get(self._id_key, ""):
                features[name] = key
            if (name := record.layout.time or "") and features.get(name) is None:
                features[name] = today().isoformat()
            for each in record.inputs:
                value = features.get(name := each.name)
                if each.places is not None:
                    levels.append(each.places.get(label_of(value), each.unknown))
                    continue
                if each.kind == "date":
                    then, name = day_of(value), record.layout.time or name
                    now = features[name] if record.layout.time else today().isoformat()
                    number = day_of(now) - then
                else:
                    number = number_of(value)
                if number != number and each.kind == "score":
                    raise InputError("is blank. Give every request its scores.")
                numbers.append(number if number == number else BLANK)
        except InputError as error:
            raise InputError(f"'{name}' {error}") from None
        return Request(key, features, numbers, levels)

    def prospects(self, requests: Sequence[Request]) -> list[Prospect]:
        _, _, numbers, levels = zip(*requests, strict=True)
        feed = {"numbers": np.array(numbers, np.float32), "levels": np.array(levels, np.int64)}
        session = self._one if len(requests) == 1 else self._many
        gains, costs = session.run(("gain", "cost"), feed)
        return [*map(self._prospect, requests, gains.tolist(), costs.tolist())]

    def _prospect(self, request: Request, gain: list[float], cost: list[float]) -> Prospect:
        record, features = self.record, request.features
        why = self._bar(request) if record.suppressed else None
        for arm, offer in self._priced_offers:
            price = _price_of(features.get(offer.price_column or ""))
            why = why or (f"no price in '{offer.price_column}'" if price is None else None)
            cost[arm] += offer.share * (price or 0)
        uses, arms = {BUDGET: cost}, [*range(len(cost))]
        for rule in record.rules:
            if (is_covered := rule.covers(features)) is None:
                why = why or f"cannot check '{rule.name}'"
            elif is_covered and rule.bound is None:
                arms = [x for x in arms if x not in rule.offers]
            elif is_covered:
                uses[rule.name] = rule.use(cost)
        explore, lot = self._lot(request) if record.explore else (0.0, None)
        arms = [0] if why or not arms else arms
        return Prospect(request.id, features, gain, cost, uses, arms, explore, lot, why)

    def _lot(self, request: Request) -> tuple[float, float | None]:
        """The chance of being in the slice, and any lot. A group is drawn as one."""
        record = self.record
        unit = text_of(request.features.get(record.cluster)) if record.cluster else request.id
        drawn, lot = uniform(f"{record.salt} {unit}", 2)
        explore = record.explore * bool(unit)
        return explore, lot if drawn < explore else None

    def _bar(self, request: Request) -> str | None:
        for file in self.record.suppressed:
            text = text_of(request.features.get(file.column)) if file.column else request.id
            if not text or Suppressed.digest(text) in file.digests:
                return "suppressed"
        return None

    @cached_property
    def _priced_offers(self) -> list[tuple[int, Any]]:
        return [(arm, x) for arm, x in enumerate(self.record.offers) if x.price_column]

    @cached_property
    def _needs_id(self) -> bool:
        is_suppressed = any(x.column is None for x in self.record.suppressed)
        return is_suppressed or self._id_key in self._names

    def _session(self, n_rows: int | None = None) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if n_rows:  # With every shape known, less is left to do for each request.
            options.add_free_dimension_override_by_name("people", n_rows)
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])


def key_of(id: object) -> str:
    """7, '7' and '7.0' are one person."""
    key = text_of(id if isinstance(id, str) else plain(id))
    if key.lower() in NO_VALUE or len(key) > MAX_ID or not key.isprintable():
        raise InputError(f"Give an id, as a whole number or a text of up to {MAX_ID} characters.")
    return key


def _price_of(value: Any) -> float | None:
    try:
        price = number_of(value)
    except InputError:
        return None
    return price if price >= 0 else None
