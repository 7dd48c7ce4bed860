"""shadowprice predict"""

from dataclasses import asdict

from shadowprice.cli.options import AsJson, Device, Encoding, OutFile, People, Ray, RunFolder
from shadowprice.cli.output import progress_bars, show


def predict(
    run: RunFolder,
    people: People,
    out: OutFile,
    device: Device = "auto",
    ray: Ray = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write predicted revenue and cost under every offer, or click and conversion rates."""
    with progress_bars("Scoring"):
        from shadowprice.api.predicting import predict_cells

        table, notices = predict_cells(run, people, out, device, ray, encoding)
    data = {"rows": len(table), "out": str(out), "notices": [asdict(notice) for notice in notices]}
    show(as_json, data, [f"Wrote predictions for {len(table):,} people to {out}."], notices)
