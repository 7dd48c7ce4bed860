"""A run to and from the bytes of its export."""

from pathlib import Path

from shadowprice.data.io.files import unwritable
from shadowprice.drafts import draft_folder
from shadowprice.errors import InputError
from shadowprice.runs import archives, folders
from shadowprice.runs.evaluation_run import EvaluationRun
from shadowprice.runs.loading import load_any


def exported(run: Path, with_rows: bool) -> bytes:
    opened = load_any(run)
    added = opened.decision_file() if isinstance(opened, EvaluationRun) else {}
    return archives.pack(run, with_rows, added)


def import_bytes(content: bytes, name: str, out: Path, overwrite: bool = False) -> None:
    """The run is opened first, so a damaged one never arrives."""
    folders.check_destination(out, overwrite)
    with draft_folder() as folder:
        try:
            archives.unpack(content, name, folder)
            load_any(folder)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), name)) from error
        except OSError as error:
            raise unwritable(folder, error) from error
        manifest, files = folders.read_manifest(folder), folders.read_files(folder)
    folders.write_folder(out, manifest, files, overwrite)
