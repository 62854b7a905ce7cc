"""A client's question to a worker, whether an edit would be refused. Only its id goes through the broker."""

import json
from dataclasses import dataclass
from typing import Any

from prao.base.values import as_json
from prao.run.jobs import new_id
from prao.store.connection import Connection
from prao.store.keys import Keys

_KEPT = 60


@dataclass(frozen=True)
class EditChecks:
    connection: Connection

    def ask(self, keys: Keys, run_id: str, args: dict[str, Any]) -> str:
        """Returns the question's id."""
        id = new_id()
        self.connection.call("SET", keys.of("edit-check", id), as_json([run_id, args]), "EX", _KEPT)
        return id

    def question(self, keys: Keys, id: str) -> tuple[str, dict[str, Any]] | None:
        stored = self.connection.call("GETDEL", keys.of("edit-check", id))
        return stored and tuple(json.loads(stored))

    def answer(self, keys: Keys, id: str, objection: str | None) -> None:
        self.connection.call("SET", keys.of("edit-checked", id), objection or "", "EX", _KEPT)

    def objection(self, keys: Keys, id: str) -> str | None:
        """None while there is no answer, and empty if the edit may stand."""
        stored = self.connection.call("GETDEL", keys.of("edit-checked", id))
        return None if stored is None else str(stored.decode())
