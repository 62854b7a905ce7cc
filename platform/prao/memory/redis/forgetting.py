"""Takes back what a run and its descendants taught, or all that is stored under a subject."""

from collections import defaultdict

from prao.base.errors import UnknownAgent
from prao.memory.records.scope import MemoryScope
from prao.memory.redis.lists import Lists
from prao.memory.redis.outbox import Outbox, Removal
from prao.memory.redis.procedures import Procedures, erase_procedures
from prao.store.connection import Connection, loads
from prao.store.keys import Keys
from prao.store.registry import Registry
from prao.store.runs.decisions import forget_decisions
from prao.store.runs.reader import Runs


def known_spaces(connection: Connection, keys: Keys) -> list[str]:
    return sorted(space.decode() for space in connection.call("SMEMBERS", keys.of("spaces")))


def forget(connection: Connection, scope: MemoryScope, run_id: str) -> list[str]:
    """Return the spaces whose removals now wait in the outbox."""
    keys, registry = connection.keys(scope.tenant), Registry(connection)
    lists, known = Lists(connection, keys), known_spaces(connection, keys)
    # The run may be that of any agent whose memory this one reads.
    others = [MemoryScope.of(scope.tenant, one) for one in registry.all_current()] if scope.share else []
    sharers = [other for other in others if set(other.share) & set(scope.share)]
    taught = [(one, {run_id}) for one in (scope, *sharers)]
    for agent, runs in _descendants(connection, keys, run_id).items():
        try:
            taught.append((MemoryScope.of(scope.tenant, registry.latest(agent)), runs))
        except UnknownAgent:
            taught.append((MemoryScope(tenant=scope.tenant, agent=agent, share=[]), runs))
    spaces: defaultdict[str, set[str]] = defaultdict(set)
    for one, runs in taught:
        for owner in {one.agent, one.learner}:
            lists.forget(owner, runs)
        Procedures(connection, keys, one.agent).forget(runs)
        for run in runs:
            forget_decisions(connection, keys, one.agent, run)
            spaces[run].update(one.readable(known))
    _remove(connection, keys, [Removal(spaces=sorted(its), run_id=run) for run, its in spaces.items()])
    return sorted(set().union(*spaces.values()))


def erase(connection: Connection, keys: Keys, subject: str) -> list[str]:
    """Return the spaces whose removals now wait in the outbox."""
    Lists(connection, keys).erase(subject)
    erase_procedures(connection, keys, subject)
    spaces = known_spaces(connection, keys)
    _remove(connection, keys, [Removal(spaces=spaces, subject=subject)])
    return spaces


def _remove(connection: Connection, keys: Keys, removals: list[Removal]) -> None:
    Outbox(connection).remove(keys.tenant, removals)
    # When this count has changed, an inherited transcript drops the lines that it had recalled.
    connection.batch_over_limit([("INCR", keys.of("forgets"))])


def _descendants(connection: Connection, keys: Keys, run_id: str) -> dict[str, set[str]]:
    """By agent. Runs that are live, or have no memory, are named only in their parent's record."""
    agents: dict[str, str] = {}
    parents = [run_id]
    while parents:
        noted = connection.batch([["SMEMBERS", keys.of("memory-children", one)] for one in parents])
        listed = connection.batch([["LRANGE", keys.run(one, "children"), 0, -1] for one in parents])
        children = dict(loads(member) for members in noted for member in members)
        unnoted = list({child.decode() for ids in listed for child in ids} - children.keys())
        children |= {found[1].id: found[1].agent for found in Runs(connection).states(keys, unnoted) if found}
        parents = list(children.keys() - agents.keys())
        agents |= children
    runs: defaultdict[str, set[str]] = defaultdict(set)
    for child, agent in agents.items():
        runs[agent].add(child)
    return runs
