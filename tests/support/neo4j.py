"""A real Neo4j. Import both fixtures, and ask for `neo4j`.

It has `url`, `password` and `env` (the PRAO_ settings), and `stop(kill=False)` and `start()` for outages.
Tests share the server, so each uses a namespace of its own.
"""

import pytest

from ops.neo4j_server import CannotStart, Neo4jServer, class_path
from tests.support import needs


@pytest.fixture(scope="session")
def neo4j_server(tmp_path_factory):
    needs.program("java")
    try:
        class_path()
    except CannotStart as error:
        needs.missing(str(error))
    server = Neo4jServer(tmp_path_factory.mktemp("neo4j"))
    yield server
    server.stop(kill=True)


@pytest.fixture
def neo4j(neo4j_server):
    """Running, even if the test before left it stopped."""
    neo4j_server.start()
    return neo4j_server
