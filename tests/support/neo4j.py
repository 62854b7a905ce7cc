"""A real Neo4j. Import the fixture `neo4j`.

It has `url`, `password` and `env` (the PRAO_ settings), and `stop(kill=False)` and `start()` for outages.
Tests share the server, so each uses a namespace of its own.
"""

from functools import partial

import pytest

from ops.neo4j_server import CannotStart, Neo4jServer, class_path
from tests.support import needs

# Not a session fixture: each module that imported one would start a server of its own.
_SERVER = pytest.StashKey()


def _server(config, tmp_path_factory):
    needs.program("java")
    try:
        class_path()
    except CannotStart as error:
        needs.missing(str(error))
    server = Neo4jServer(tmp_path_factory.mktemp("neo4j"))
    config.add_cleanup(partial(server.stop, kill=True))
    return server


@pytest.fixture
def neo4j(pytestconfig, tmp_path_factory):
    """Running, even if the test before left it stopped."""
    if _SERVER not in pytestconfig.stash:
        pytestconfig.stash[_SERVER] = _server(pytestconfig, tmp_path_factory)
    server = pytestconfig.stash[_SERVER]
    server.start()
    return server
