"""The type checkers on a user's module."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import ROOT, program

SAMPLE = Path(__file__).with_name("payables.py")


@pytest.mark.parametrize(
    "checker", [["mypy", "--strict"], ["pyright", "--pythonpath", sys.executable]], ids=lambda c: c[0]
)
@pytest.mark.timeout(400)
def test_the_example_passes_and_a_wrong_argument_does_not(checker):
    program("node")
    done = subprocess.run([sys.executable, "-m", *checker, SAMPLE], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
