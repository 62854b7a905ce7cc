"""What a test does when something that it needs is not on this machine."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("PRAO_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    """Skip on a laptop; fail in CI, where everything is meant to be installed."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


def shared_data(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the {name} data set is not in PRAO_TEST_DATA")
    return path
