"""From a wheel and from a git URL, in a clean environment away from the checkout."""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, serving

ROOT = Path(__file__).parents[2]
TRAIN = "--rct data_samples/experiment.csv --treatment offer --revenue revenue --cost cost"


def run(*words, folder):
    ended = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Both routes share one environment, since its libraries are slow to install."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_allocates_and_serves(programs, route, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip, source = (programs / "python", "-m", "pip"), f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, folder=tmp_path)
        [source] = tmp_path.glob("*.whl")
    torch = re.search(r"torch==[\d.]+", (ROOT / "requirements.txt").read_text())[0]
    run(*pip, "uninstall", "--yes", "shadowprice", folder=tmp_path)
    run(*pip, "install", source, torch, folder=tmp_path)
    installed = {
        x["name"].lower() for x in json.loads(run(*pip, "list", "--format=json", folder=tmp_path))
    }
    assert not installed & {"ray", "econml", "authlib", "playwright", "pytest"}

    def command(line, *more):
        return json.loads(
            run(programs / "shadowprice", *line.split(), *more, "--json", folder=tmp_path)
        )

    command("samples")
    command(f"train {TRAIN} --out runs/spring", "--control=No offer")
    plan = command(
        "allocate runs/spring data_samples/audience.csv --budget 8000 --out a.csv --report a.html"
    )
    assert plan["rows"] == 10_000 and plan["extra_revenue"]["low"] > 0
    with chromium() as browser, serving(tmp_path, python=programs / "python") as address:
        page = browser.new_page()
        page.goto(address)
        expect(page.get_by_text("for 10,000 people")).to_be_visible(timeout=120_000)
        page.goto(f"{address}/train")
        page.get_by_role("button", name="Start training").click()
        expect(page.get_by_text("1: Teacher")).to_be_visible(timeout=120_000)
