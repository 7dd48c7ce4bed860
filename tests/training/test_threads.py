"""Waiting threads give way to other programs."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only there does torch use GNU OpenMP")
@pytest.mark.parametrize(("own", "turns"), [({}, 2_000), ({"OMP_WAIT_POLICY": "PASSIVE"}, 0)])
def test_openmp_itself_reports_a_short_spin_unless_the_user_chose(own, turns):
    others = {k: v for k, v in os.environ.items() if "OMP_" not in k}
    shown = subprocess.run(
        [sys.executable, "-c", "import shadowprice, torch"],
        env=others | own | {"OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"GOMP_SPINCOUNT = '{turns}'" in shown.stderr
