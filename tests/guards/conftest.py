import pytest

from prao.agent.loading import catalog


@pytest.fixture(autouse=True)
def no_built_in_agents(tmp_path, monkeypatch):
    """These tests open some two hundred Harnesses, each of which would load them all."""
    monkeypatch.setattr(catalog, "BUILT_IN", tmp_path / "none")
