"""A run as one zip file, to hand to someone else."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

from shadowprice.data.checks.features import names_a_thing
from shadowprice.data.database import MAX_UNPACKED_BYTES
from shadowprice.errors import InputError
from shadowprice.runs import folders
from shadowprice.runs.kinds import kind_of

# The files that describe single customers.
_ROW_FILES = {"evidence.parquet", "gates.safetensors", "scores.safetensors", "bids.parquet"}


_REVEALED = (
    "This run is from before version 0.3, so the export still reveals single customers' values: "
    "each feature's least and greatest, and up to 49 more. Train it again to avoid that."
)


def without_rows(run: Path) -> str | None:
    """What an export with no customer rows cannot give, and what it reveals all the same."""
    lost = kind_of(run).lost_without_rows
    return f"{lost} {_REVEALED}" if lost and folders.is_early(folders.read_manifest(run)) else lost


def pack(run: Path, with_rows: bool, added: dict[str, bytes]) -> bytes:
    """`added` are files that stand in for the rows."""
    manifest, files = folders.read_manifest(run), folders.read_files(run)
    manifest.pop("paths", None)  # They are of this machine.
    if not with_rows and kind_of(run).lost_without_rows:
        files = {name: x for name, x in files.items() if name not in _ROW_FILES} | added
        manifest = _without_customers(manifest)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in folders.with_manifest(manifest, files).items():
            archive.writestr(name, content)
    return packed.getvalue()


def unpack(content: bytes, name: str, folder: Path) -> None:
    """Only files under a run's own names are written, so nothing can land outside `folder`."""
    refusal = f"{name} is not a whole export of a run. Export it again."
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if not {folders.MANIFEST} <= {x.filename for x in members} <= folders.FILES:
                raise InputError(refusal)
            if sum(x.file_size for x in members) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{name} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. Copy its folder."
                )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(refusal) from error


def _without_customers(manifest: dict[str, Any]) -> dict[str, Any]:
    """Notes quote rare values, and a table of embeddings lists ids."""
    for feature in manifest.get("encoder", {}).get("features", ()):
        is_id = feature["kind"] == "id" or names_a_thing(feature["name"])
        if is_id and manifest["kind"] == "conversion":
            unknown = [f"Withheld {n}" for n in range(len(feature["levels"]))]
            feature |= {"levels": unknown, "level_names": unknown[: len(feature["level_names"])]}
    return manifest | {"notices": [x for x in manifest["notices"] if x["level"] != "info"]}
