import subprocess
import sys

import pytest

from tests.support.needs import ROOT


@pytest.mark.timeout(600)
def test_a_short_spell_of_chaos_loses_no_run_and_repeats_no_write():
    command = [sys.executable, ROOT / "ops" / "chaos.py", "--runs", "240", "--rounds", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
