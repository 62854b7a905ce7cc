"""A real Neo4j. Import the fixture `neo4j`.

It has `url`, `password` and `env` (the PRAO_ settings), and `stop(kill=False)` and `start()` for outages.
Tests share the server, so each uses a namespace of its own.
"""

from functools import cache, partial

import pytest

from ops.neo4j_server import CannotStart, Neo4jServer, class_path
from tests.support import needs


@cache  # Not a session fixture: each module that imported one would start a server of its own.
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
    server = _server(pytestconfig, tmp_path_factory)
    server.start()
    return server
