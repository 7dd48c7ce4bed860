"""Every `sh` and `python` example in the manual runs, in the order of the README's table."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import shadowprice
from shadowprice.cli import commands

ROOT = Path(__file__).parents[2]
PAGES = [
    *dict.fromkeys(
        re.findall(r"^\| \[.*\]\((docs/.*\.md)\)", (ROOT / "README.md").read_text("utf-8"), re.M)
    )
]
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def examples_in(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text_of(page), re.M | re.S)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Later pages use the files of earlier ones."""
    return tmp_path_factory.mktemp("manual")


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)])
def test_the_examples_run(page, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in examples_in(page):
        line, environment = [*RUNNERS[language], code], os.environ | {"PATH": path}
        ended = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, f"{code}\n{ended.stderr}"


def test_every_page_is_listed_and_every_link_leads_somewhere():
    assert {ROOT / page for page in PAGES} == {*ROOT.glob("docs/*.md")}
    for page in ("README.md", *PAGES):
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text_of(page)):
            target = (ROOT / page).parent / file if file else ROOT / page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
            assert not anchor or anchor in slugs, (page, anchor)


def test_the_reference_names_every_command_and_verb():
    reference, names = text_of("docs/commands.md"), commands.list_commands(None)
    assert [x for x in (*names, *dir(shadowprice)) if not re.search(rf"[`.]{x}\b", reference)] == []
