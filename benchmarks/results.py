"""Long studies keep each finished piece, so that an interrupted one can go on."""

import hashlib
import json
import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import shadowprice
from shadowprice.data.io.files import replacing


@cache
def results_folder() -> Path:
    """Results are kept by the code that made them: the engine's and the studies'."""
    engine, studies = Path(shadowprice.__file__).parent, Path(__file__).parent
    files = [*sorted(engine.rglob("*.py")), *sorted(studies.glob("*.py"))]
    code = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return studies / ".results" / code.hexdigest()[:12]


def remembered(study: Callable[..., Any], case: tuple[Any, ...]) -> Any:
    name = " ".join(f"{x:g}" if isinstance(x, float) else Path(str(x)).name for x in case)
    path = results_folder() / study.__name__ / f"{name}.json"
    if not path.exists():
        text = json.dumps(study(*case))
        with replacing(path) as draft:
            draft.write_text(text)
    return json.loads(path.read_text())


def run_all(study: Callable[..., Any], cases: Iterable[tuple[Any, ...]]) -> list[Any]:
    """One single-threaded process for each core, which gets through small fits fastest."""
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(partial(remembered, study), cases))


def mean_with_margin(values: Iterable[float], digits: int = 3) -> str:
    """The mean and its 95% margin over independent draws."""
    values = np.array(list(values))
    if len(values) < 2:
        return f"{values.mean():.{digits}f}"
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():.{digits}f} ± {margin:.{digits}f}"
