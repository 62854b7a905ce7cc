"""The budget that a root run shares with its children, which may be on many workers at once."""

import json
from collections.abc import Iterator
from typing import Literal

from prao.run.spending import Spending
from prao.run.state import RunState
from prao.run.transitions import Changes
from prao.store.connection import Command, Connection
from prao.store.keys import Keys

CallKind = Literal["model_calls", "tool_calls"]


def draw(
    connection: Connection, keys: Keys, root_id: str, kind: CallKind, count: int, limit: int
) -> Spending:
    """What the family had spent. The calls are taken if they fit, before they are made."""
    spent = connection.script(
        "draw", wait=True, family=keys.run(root_id, "family"), kind=kind, count=count, limit=limit
    )
    return Spending(**{name.decode(): json.loads(n) for name, n in zip(spent[::2], spent[1::2], strict=True)})


def commands(keys: Keys, run: RunState, changes: Changes) -> Iterator[Command]:
    if run.root:
        for name, amount in changes.spent:
            if amount and name not in ("model_calls", "tool_calls"):
                yield "HINCRBYFLOAT", keys.run(run.root.id, "family"), name, amount
    elif changes.children:
        # A root spends nothing while it waits for its children, so the count starts from its own.
        yield (
            "HSET",
            keys.run(run.id, "family"),
            *(part for pair in run.spent - run.spent_before_renewal for part in pair),
        )
