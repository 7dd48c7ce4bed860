"""The example notebook runs, and shows tables and figures."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "own_model.ipynb"


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [x.get("data", {}) for cell in notebook.cells for x in cell.get("outputs", [])]
    assert sum("application/vnd.plotly.v1+json" in x for x in shown) == 4
    assert any("<b>Plan for" in x.get("text/html", "") for x in shown)
    assert (tmp_path / "workspace" / "runs" / "forest" / "run.json").is_file()
