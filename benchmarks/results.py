"""Long studies keep each finished piece, so that an interrupted one can go on."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shadowprice.data.writing import replacing

FOLDER = Path(__file__).with_name(".results")


def remembered(key: str, compute: Callable[[], Any]) -> Any:
    """Delete benchmarks/.results after changing the code that a result depends on."""
    path = FOLDER / f"{key}.json"
    if not path.exists():
        text = json.dumps(compute())
        with replacing(path) as draft:
            draft.write_text(text)
    return json.loads(path.read_text())
