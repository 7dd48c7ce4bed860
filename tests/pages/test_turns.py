"""Short runs of a script take turns, and a stuck one holds nobody up."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from pages.server import turns


def test_short_runs_never_overlap(monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN_SECONDS", 60)
    steps = []

    def run(_):
        with turns.in_turn():
            steps.append("in")
            time.sleep(0.002)
            steps.append("out")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(20)))
    assert steps == ["in", "out"] * 20


def test_a_stuck_run_gives_up_its_turn():
    has_run = threading.Event()

    def run():
        with turns.in_turn():
            has_run.set()

    with turns.in_turn():
        threading.Thread(target=run, daemon=True).start()
        assert has_run.wait(30)
