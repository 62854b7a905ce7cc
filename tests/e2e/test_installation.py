"""prao as a user gets it: built, installed with no extras, and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.trial, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"


def run(*command, cwd, **env):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=inherited | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, littered as one is after its tests have run."""
    copy = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "All", cwd=copy)
    for litter in ("agents/support/__pycache__/a.pyc", "platform/prao/.mypy_cache/a", "agents/support/.env"):
        (copy / litter).parent.mkdir(exist_ok=True)
        (copy / litter).touch()
    return copy


@pytest.fixture(scope="module")
def dist(repository):
    run(UV, "build", "-q", cwd=repository)
    return repository / "dist"


def test_the_archives_hold_all_that_ships_and_no_litter(repository, dist):
    tracked = run("git", "ls-files", "-z", "agents", "platform", cwd=repository).split("\0")[:-1]
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        in_wheel = wheel.namelist()
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        in_source = [name.partition("/")[2] for name in archive.getnames()]
    assert {name for name in in_source if name.startswith(("agents/", "platform/"))} == set(tracked)
    assert {name for name in in_wheel if name.startswith("prao/")} == {
        f"prao/{name.removeprefix('platform/prao/')}" for name in tracked
    }
    assert "prao/py.typed" in in_wheel
    assert "LICENSE" in in_source and any(name.endswith("/LICENSE") for name in in_wheel)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_first_commands_work(source, repository, dist, tmp_path):
    requirement = next(dist.glob("*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    run(UV, "venv", "-q", "--python", sys.executable, "env", cwd=tmp_path)
    run(UV, "pip", "install", "-q", "--python", "env/bin/python", requirement, cwd=tmp_path)

    def prao(*words, **env):
        return run(tmp_path / "env/bin/prao", *words, cwd=tmp_path, PRAO_HOME=str(tmp_path / "home"), **env)

    assert json.loads(prao("run", "budget-monitor", "--example", "--json"))["output"]["lines"]
    prao("new", "counter")
    shipped = (repository / "agents/built-in.txt").read_text().split()
    assert set(json.loads(prao("check", "--json"))["agents"]) == {"counter", *shipped}
    assert "2 of 2 cases passed" in prao("eval")
    assert json.loads(prao("eval", "budget-monitor", "--json"))["ok"]
    assert prao(_PRAO_COMPLETE="complete_bash", COMP_WORDS="prao ev", COMP_CWORD="1").split() == ["eval"]
