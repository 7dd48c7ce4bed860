"""Export, import and delete runs."""

import tempfile
from pathlib import Path

from shadowprice.api.loading import FilePath, load
from shadowprice.data.files import replacing, unwritable
from shadowprice.data.writing import check_output
from shadowprice.errors import InputError
from shadowprice.runs import archives, folders
from shadowprice.runs.evaluation_run import EvaluationRun
from shadowprice.runs.records import kind_of


def export_run(run: FilePath, out: FilePath, *, with_rows: bool = False) -> str | None:
    """Write the run as a zip file, and say what it cannot give for want of customer rows."""
    check_output(Path(out), suffixes=(".zip",))
    content = exported(Path(run), with_rows)
    with replacing(Path(out)) as draft:
        draft.write_bytes(content)
    has_rows = with_rows and load(run).has_rows
    return None if has_rows else archives.LOST_WITHOUT_ROWS.get(kind_of(Path(run)))


def exported(run: Path, with_rows: bool) -> bytes:
    opened = load(run)
    added = opened.decision_file() if isinstance(opened, EvaluationRun) else {}
    return archives.pack(run, with_rows, added)


def import_run(file: FilePath, out: FilePath, *, overwrite: bool = False) -> None:
    try:
        content = Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the path.") from error
    import_bytes(content, Path(file).name, Path(out), overwrite)


def import_bytes(content: bytes, name: str, out: Path, overwrite: bool = False) -> None:
    """The run is opened first, so a damaged one never arrives."""
    folders.check_destination(out, overwrite)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            archives.unpack(content, name, folder)
            load(folder)
        except InputError as error:
            raise InputError(str(error).replace(scratch, name)) from error
        except OSError as error:
            raise unwritable(folder, error) from error
        manifest, files = folders.read_manifest(folder), folders.read_files(folder)
    folders.write_folder(out, manifest, files, overwrite)


def delete_run(run: FilePath) -> None:
    """Anything but a run is refused, and so is a run's folder that holds other files too."""
    folders.delete_folder(Path(run))
