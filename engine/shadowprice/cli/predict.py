"""shadowprice predict"""

from dataclasses import asdict

import shadowprice
from shadowprice.cli.options import AsJson, Encoding, OutFile, People, RunFolder
from shadowprice.cli.output import progress_bars, show


def predict(
    run: RunFolder, people: People, out: OutFile, encoding: Encoding = None, as_json: AsJson = False
) -> None:
    """Write predicted revenue and cost under every offer, or click and conversion rates."""
    with progress_bars("Scoring"):
        table = shadowprice.predict(run, people, out=out, encoding=encoding)
    notices = table.attrs["notices"]
    data = {"rows": len(table), "out": str(out), "notices": [asdict(notice) for notice in notices]}
    show(as_json, data, [f"Wrote predictions for {len(table):,} people to {out}."], notices)
