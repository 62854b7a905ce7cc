from contextlib import closing

import pytest

from prao import InvalidInput
from prao.base.settings import Settings
from prao.memory.episodes import server


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_environment_outranks_dotenv_and_secrets_stay_out_of_sight(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("PRAO_RETENTION=48h\nPRAO_NEO4J_USER=ann\nPRAO_NEO4J_PASSWORD=hunter22\n")
    monkeypatch.setenv("PRAO_NEO4J_USER", "bob")
    settings = Settings.load()
    assert (settings.retention, settings.neo4j_user, settings.neo4j_password) == (172_800, "bob", "hunter22")
    assert "hunter22" not in repr(settings)


def test_a_bad_value_is_refused_by_its_variable(monkeypatch):
    monkeypatch.setenv("PRAO_RETENTION", "a while")
    with pytest.raises(InvalidInput, match=r"PRAO_RETENTION.*not a duration"):
        Settings.load()


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_qdrant_s_client_is_given_the_key(monkeypatch):
    monkeypatch.setenv("PRAO_QDRANT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("PRAO_QDRANT_API_KEY", "open-sesame")
    with closing(server.ServerBackend.connect(Settings.load(), "episodes")) as backend:
        assert backend._qdrant.init_options["api_key"] == "open-sesame"
