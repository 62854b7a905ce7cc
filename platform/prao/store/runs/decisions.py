"""Each subject's decision log, which outlasts its runs."""

from collections.abc import Iterator, Mapping

from prao.run.decisions import Decision
from prao.run.state import RunState
from prao.store.connection import Command, Connection, unversioned, versioned
from prao.store.keys import Keys


def subject_decisions(connection: Connection, keys: Keys, agent: str, subject: str) -> list[Decision]:
    stored = connection.call("HVALS", keys.of("decisions", agent, subject))
    decisions = (Decision.model_validate_json(unversioned(each, "A decision")) for each in stored)
    return sorted(decisions, key=lambda decision: decision.key)


def commands(keys: Keys, run: RunState, changed: Mapping[str, Decision | None]) -> Iterator[Command]:
    if not (changed and run.signal.subject):
        return
    log = keys.of("decisions", run.agent, run.signal.subject)
    for key, decision in changed.items():
        yield ("HSET", log, key, versioned(decision.model_dump_json())) if decision else ("HDEL", log, key)
    yield "SADD", keys.of("decided", run.agent), run.signal.subject


def forget_decisions(connection: Connection, keys: Keys, agent: str, run_id: str) -> None:
    """Take back one run's rulings. The run may have expired, so every subject is looked at."""
    for subject in map(bytes.decode, connection.call("SMEMBERS", keys.of("decided", agent))):
        made = [
            each.key for each in subject_decisions(connection, keys, agent, subject) if each.run_id == run_id
        ]
        if made:
            connection.call("HDEL", keys.of("decisions", agent, subject), *made)
