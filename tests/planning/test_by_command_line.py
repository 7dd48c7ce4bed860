import json
from pathlib import Path

from tests.planning.audiences import audience


def test_the_week_by_command_line(run, command, result):
    run.save(Path("run"))
    people = audience(2_000, 1)
    people.to_csv("people.csv", index=False)
    options = "--rule 'count of big <= 200' --explore 0.2 --margin 0.9 --revenue-is gross"
    line = f"allocate run people.csv {options} --current bad --explain --out list.xlsx"
    planned = result(f"{line} --average-return 1.4 --save a.json --report a.html")
    assert planned["advice"]["is_reached"]
    assert planned["review"]["call"] == "ship"
    assert planned["explained"]["by"] == "x"
    assert json.loads(Path("a.json").read_text())["budget"] == planned["budget"]
    assert "Ship this plan" in Path("a.html").read_text(encoding="utf-8")
    assert "Profit" in command(f"{line} --budget 2000")[1]
    assert "Today (bad)" in command("scenarios run people.csv a.json --current bad")[1]
    people[["customer_id"]].assign(sales=people["z"] + 10, gone=0).to_csv("seen.csv", index=False)
    joined = command(
        "results run people.csv --sent list.xlsx --outcomes seen.csv --out next.parquet"
    )
    assert "--source row_source" in joined[1]
    assert command("allocate run people.csv --out b.csv")[0] == 2
    assert command("allocate run people.csv --budget 5 --out b.csv --report b.txt")[0] == 2
    assert not Path("b.csv").exists()
