import numpy as np
import pandas as pd

from benchmarks import paper


def test_the_papers_study_reads_a_file_in_criteos_layout(tmp_path):
    rng = np.random.default_rng(0)
    n = 12_000
    table = (
        pd.DataFrame(rng.normal(size=(n, 12)))
        .add_prefix("f")
        .assign(treatment=rng.random(n) < 0.85)
    )
    visit = rng.random(n) < 0.3 + 0.4 * table.treatment
    conversion = visit & (rng.random(n) < 0.1 + 0.8 * table.treatment * (table.f0 > 0))
    outcomes = {
        "treatment": 1 * table.treatment,
        "conversion": 1 * conversion,
        "visit": 1 * visit,
        "exposure": 0,
    }
    table.assign(**outcomes).to_csv(tmp_path / "simulated.csv.gz", index=False)
    assert (
        paper.paper_figures("criteo", 0, str(tmp_path / "simulated.csv.gz"), "tsm-sl", 1)["aucc"]
        > 0.6
    )
