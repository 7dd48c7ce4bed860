"""Train a conversion model, and audit it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import pandas as pd

from shadowprice.api.arguments import names_of
from shadowprice.api.loading import FilePath, RunSource, load_as
from shadowprice.conversion.audit import Audit, Calibration
from shadowprice.conversion.fitting import fit_conversion
from shadowprice.conversion.impressions import prepare_impressions
from shadowprice.conversion.settings import ConversionRoles, ConversionSettings
from shadowprice.data.notices import require_choice
from shadowprice.data.reading import Source, read_table
from shadowprice.runs.conversion_run import ConversionRecord, ConversionRun
from shadowprice.runs.folders import check_destination
from shadowprice.runs.records import DataFile
from shadowprice.runs.workspace import Workspace
from shadowprice.training.progress import Progress, Reporter, ignore

_SCORES = ("AUC", "Log loss", "Calibration error")


def cvr(
    file: Source,
    *,
    click: str,
    conversion: str,
    id: str | None = None,
    time: str | None = None,
    features: Sequence[str] | None = None,
    own: Sequence[str] | None = None,
    method: str = ConversionSettings.method,
    regulariser: float = ConversionSettings.regulariser,
    clip: float | None = None,
    hidden: Sequence[str] = (),
    calibrate: bool = True,
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
) -> ConversionRun:
    """Learn click and conversion rates from impressions. The run is saved if `out` is given."""
    roles = ConversionRoles(click, conversion, id, time, names_of(features), names_of(own) or ())
    settings = ConversionSettings(method, seed, device, regulariser, clip, (), calibrate)
    if out:
        check_destination(Path(out), overwrite)
    progress(Progress("Reading"))
    table = read_table(file, encoding)
    progress(Progress("Checking"))
    data = prepare_impressions(table, roles)
    settings = replace(settings, hidden=tuple(map(table.find, names_of(hidden) or ())))
    for column in settings.hidden:
        require_choice("feature", column, [feature.name for feature in data.encoder.features])
    source, started = DataFile.of(table), perf_counter()
    del table
    fit = fit_conversion(data, settings, progress)
    record = ConversionRecord(
        settings=settings,
        roles=roles,
        file=source,
        encoder=data.encoder,
        training_seconds=perf_counter() - started,
        notices=data.notices,
    )
    run = ConversionRun(record, fit.model, fit.evidence)
    if out:
        run.save(Path(out), overwrite)
    return run


def audit(run: RunSource, own: str | None = None) -> dict[str, Calibration]:
    """Whether a run's rates, or its column `own`, hold on `clicks` and over all `impressions`."""
    run = load_as(ConversionRun, run)
    if own:
        require_choice("column of predictions", own, run.own)
    rates = run.own[own] if own else run.served
    return {"clicks": rates.calibration("clicks"), "impressions": rates.calibration("impressions")}


def runs_on_file(workspace: Workspace, record: ConversionRecord) -> dict[Path, ConversionRecord]:
    """The runs that can stand beside this one, itself among them."""

    def labels(x: ConversionRecord) -> tuple[str, str, str]:
        return x.file.sha256, x.roles.click, x.roles.conversion

    records = {path: ConversionRecord.read(path) for path in workspace.runs("conversion").values()}
    return {path: other for path, other in records.items() if labels(other) == labels(record)}


def side_by_side(run: ConversionRun, others: Mapping[str, ConversionRun]) -> pd.DataFrame:
    """Runs on one file, and the user's own columns, all under this run's click rates."""
    audits = {name: Audit(run.evidence, x.served.rate) for name, x in others.items() if x.has_rows}
    rows = {
        name: {
            "AUC on clicks": rates.scores("clicks")["auc"],
            **dict(zip(_SCORES, rates.scores("impressions").values(), strict=True)),
            "Predicted ÷ observed": rates.calibration("impressions").ratio.estimate,
        }
        for name, rates in (audits | run.own).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").sort_values("Log loss")
