"""A stored thing that is one JSON file."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel

from shadowprice.data.io.files import replacing
from shadowprice.errors import InputError
from shadowprice.runs.folders import FORMAT


class Document(BaseModel):
    """`if_damaged` ends the message about a file that cannot be read."""

    if_damaged: ClassVar[str]
    format: int = FORMAT

    def write_file(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if content["format"] <= FORMAT:
                return cls.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is missing, or {cls.if_damaged}") from error
        raise InputError(f"{path} was saved by a newer Shadowprice. Upgrade to open it.")
