"""For each kind of signal, the latest runs that a model solved. Only their ids are kept here."""

from prao.store.connection import Command, Connection
from prao.store.keys import Keys

_KEPT = 20


def solved_runs(connection: Connection, keys: Keys, agent: str, kind: str) -> list[str]:
    """Newest first."""
    return [run_id.decode() for run_id in connection.call("LRANGE", keys.of("solved", agent, kind), 0, -1)]


def add_solved_run(keys: Keys, agent: str, kind: str, run_id: str, retention: float) -> list[Command]:
    key = keys.of("solved", agent, kind)
    return [["LPUSH", key, run_id], ["LTRIM", key, 0, _KEPT - 1], ["EXPIRE", key, int(retention) + 1]]
