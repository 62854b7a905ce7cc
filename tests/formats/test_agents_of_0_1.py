"""The agent folders of release 0.1, which have no tools.py, still pass their cases as a user's own."""

import tarfile
from pathlib import Path

import pytest

from prao.agent.loading import load_catalog
from prao.base.settings import Settings
from prao.testing.cases import read_case
from prao.testing.playing import attempt

ARCHIVE = Path(__file__).with_name("agents-0.1.tar.xz")  # git archive 954d199 agents | xz
with tarfile.open(ARCHIVE) as archive:
    CASES = sorted(name for name in archive.getnames() if Path(name).match("agents/*/evals/*.yaml"))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    return folder


@pytest.fixture(scope="module")
def catalog(project):
    return load_catalog(Settings(_env_file=None), [project / "agents"])


@pytest.mark.parametrize("name", CASES)
def test_case(name, project, catalog, redis_url):
    assert not catalog.problems
    agent = catalog.agents[Path(name).parents[1].name]
    assert not agent.built_in
    case = read_case(project / name, agent, catalog)
    if case.written.only == "real":
        pytest.skip("It needs a real model.")
    made = attempt(case, redis_url=redis_url)
    assert not made.broken, "\n".join([*made.broken, "", *made.story])
