"""Python users see typed keywords, each of them explained."""

import inspect
import re
import subprocess
import sys

import pytest

import shadowprice

VERBS = [name for name in dir(shadowprice) if name != "InputError"]
POSITIONAL = {
    "train": "rct obs",
    "compare": "rct obs",
    "adopt": "file",
    "design": "file",
    "predict": "run people",
    "allocate": "run people budget",
    "evaluate": "run budget_per_head",
    "compare_scenarios": "run people scenarios",
    "results": "run people sent outcomes",
    "bid_score": "run file budget",
    "bid_replay": "file budget",
    "export_run": "run out",
    "import_run": "file out",
}


@pytest.mark.parametrize("name", VERBS)
def test_every_parameter_is_typed_and_explained_and_there_is_an_example(name):
    verb = getattr(shadowprice, name)
    text = inspect.getdoc(verb)
    for parameter in inspect.signature(verb).parameters.values():
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"^{parameter.name}( : .*)?\n    \S", text, re.M), parameter.name
    assert f"shadowprice.{name}(" in text.partition("\nExamples\n")[2]


@pytest.mark.parametrize(("name", "expected"), POSITIONAL.items())
def test_positional_parameters_keep_the_manuals_order(name, expected):
    parameters = inspect.signature(getattr(shadowprice, name)).parameters.values()
    assert [x.name for x in parameters if x.kind == x.POSITIONAL_OR_KEYWORD] == expected.split()


def test_a_type_checker_sees_the_keywords(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""import shadowprice
plan = shadowprice.allocate("run", "people.csv", 100, rules=["count <= 5"], margin=0.4)
spend: float = plan.spend.estimate
shadowprice.allocate("run", "people.csv", 100, margin="wide")
shadowprice.allocate("run", "people.csv", 100, marjin=0.4)
""")
    ended = subprocess.run([sys.executable, "-m", "mypy", program], capture_output=True, text=True)
    assert re.findall(r"program.py:(\d+): error", ended.stdout) == ["4", "5"], ended.stdout
