import ast
import re
from pathlib import Path

import shadowprice
from pages.state.store import workspace
from pages.widgets.page_words import for_a_page

ENGINE = Path(shadowprice.__file__).parent


def sentences_of(file):
    tree = ast.parse(file.read_text("utf-8"))
    docstrings = {x.value for x in ast.walk(tree) if isinstance(x, ast.Expr)}
    texts = (x.value for x in ast.walk(tree) if isinstance(x, ast.Constant) and x not in docstrings)
    return [text for text in texts if isinstance(text, str) and " " in text]


def test_no_message_names_an_option_on_a_page():
    files = (x for x in ENGINE.rglob("*.py") if x.parent.name not in ("cli", "cluster"))
    flagged = [text for file in files for text in sentences_of(file) if " --" in text]
    assert len(flagged) > 30
    assert [text for text in map(for_a_page, flagged) if re.search(r"--[a-z]", text)] == []


def test_no_message_names_a_folder_of_the_server():
    text = f"{workspace().run_path('spring')} is damaged, as is '--id'."
    assert for_a_page(text) == "spring is damaged, as is '--id'."
