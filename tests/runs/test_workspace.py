import pytest

from shadowprice import InputError
from shadowprice.runs.workspace import Workspace


@pytest.mark.parametrize(
    "name", ["../up", "a/b", "a\\b", "C:x", ".hidden", "nul", "x.", "", "é" * 120]
)
def test_no_name_leaves_its_folder_on_any_system(tmp_path, name):
    workspace = Workspace(tmp_path)
    for path_of in (workspace.run_path, workspace.comparison_path):
        with pytest.raises(InputError, match="cannot name"):
            path_of(name)
    workspace.add_file(f"{name}.csv", b"a\n1\n")
    assert [x.parent for x in tmp_path.rglob("*") if x.is_file()] == [tmp_path / "files"]


@pytest.mark.parametrize("name", ["../up", "a\\b", "C:x", ".hidden", "x.", "10% off", "%41"])
def test_a_scenario_takes_any_short_name_and_stays_in_its_folder(tmp_path, name):
    path = Workspace(tmp_path).scenario_path(name)
    assert path.parent == tmp_path / "scenarios"
    path.parent.mkdir()
    path.touch()
    assert Workspace(tmp_path).scenarios() == {name: path}


@pytest.mark.parametrize("name", ["nul", "", "é" * 120])
def test_a_scenario_is_refused_a_name_that_no_file_can_have(tmp_path, name):
    with pytest.raises(InputError, match="cannot name"):
        Workspace(tmp_path).scenario_path(name)


def test_an_upload_keeps_the_file_that_had_its_name(tmp_path):
    workspace = Workspace(tmp_path)
    for content in (b"a\n1\n", b"a\n2\n", b"a\n2\n"):
        assert workspace.add_file("people.csv", content) == "people.csv"
    held = {name: path.read_bytes() for name, path in workspace.files().items()}
    assert held == {"people.csv": b"a\n2\n", "people (earlier 1).csv": b"a\n1\n"}


def test_names_stay_inside_the_workspace(tmp_path):
    workspace = Workspace(tmp_path / "space")
    with pytest.raises(InputError, match="cannot name a run"):
        workspace.run_path("../elsewhere")
    name = workspace.add_file("../people.csv", b"a\n1\n")
    assert workspace.files()[name].parent == tmp_path / "space" / "files"
