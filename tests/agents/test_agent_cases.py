"""Every case of every built-in agent. docs/testing.md describes the format."""

import pytest

from prao.agent.loading.catalog import BUILT_IN, load_catalog
from prao.base.settings import Settings
from prao.testing.cases import read_case
from prao.testing.playing import attempt

FILES = sorted(BUILT_IN.glob("*/evals/*.yaml"))


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(Settings(_env_file=None), [BUILT_IN])


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parents[1].name}/{file.stem}")
def test_case(file, catalog, redis_url):
    agent = file.parents[1].name
    assert agent in catalog.agents, "\n".join(catalog.problems[agent])
    case = read_case(file, catalog.agents[agent], catalog)
    if case.written.only == "real":
        pytest.skip("It needs a real model.")
    made = attempt(case, redis_url=redis_url)
    if made.broken:
        pytest.fail("\n".join([*made.broken, "", *made.story]), pytrace=False)
