"""How a model names a call, the signal or a file, to read it again.

In a conversation every run has a c1, so a name there ends in a tag for its run: c1@3f9a2c.
"""

from prao.base.values import as_json, fingerprint
from prao.store.runs.workspace import Workspace


def _tag(run_id: str) -> str:
    return fingerprint(run_id)[:6]


def reference(space: Workspace, name: str) -> str:
    return f"{name}@{_tag(space.run.id)}" if space.agent.conversation else name


def how_to_read(space: Workspace, name: str, offset: int = 0) -> str:
    return f"read_result(call={as_json(reference(space, name))}{f', offset={offset}' if offset else ''})"


def resolve(space: Workspace, written: str) -> tuple[Workspace, str]:
    """The run that a reference is to, and the name within it. It never leads out of the conversation."""
    name, _, tag = written.rpartition("@")
    if name and tag == _tag(space.run.id):
        return space, name
    if name and tag in map(_tag, space.run.earlier):
        for earlier in space.earlier:
            if tag == _tag(earlier.run.id):
                return earlier, name
    return space, written
