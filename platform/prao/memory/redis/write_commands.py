"""Turns memory writes into the Redis commands that a commit runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import assert_never

from prao.base.values import as_json
from prao.memory.records import writes as kinds
from prao.memory.records.questions import Lane
from prao.memory.records.writes import MemoryWrite
from prao.memory.redis import lists, procedures
from prao.memory.redis.calibration import score_confidence
from prao.memory.redis.outbox import Item, Removal, enqueue, ring, routine_box, space_box
from prao.memory.redis.reviews import request_review
from prao.store.connection import Command, Connection
from prao.store.keys import Keys

_RECALL_HOLDS_FOR = 3_600
_CHILDREN_KEPT_FOR = 365 * 86_400
"""Memory outlasts a run's record, so it keeps its own list of children."""


def recall_began(connection: Connection, keys: Keys, run_id: str, waits: int) -> float | None:
    """The time of the run's `BeginRecall`, if that was within the last hour."""
    at = connection.call("GET", keys.of("recalled", run_id, str(waits)))
    return float(at) if at else None


def commands_for(keys: Keys, run_id: str, writes: Sequence[MemoryWrite], now: float) -> list[Command]:
    """What lives in Redis is written in place, and the rest goes to the outbox. A client's `run_id` is ""."""
    commands: list[Command] = []
    boxes: dict[tuple[Lane, str, str], list[Item]] = defaultdict(list)
    for write in writes:
        match write:
            case kinds.AddEpisode(episode=episode):
                if write.routine:
                    box = routine_box(keys, episode.subject or run_id)
                else:
                    box = space_box(keys, "episodes", episode.space)
                boxes["episodes", box, episode.space].append(
                    Item(tenant=keys.tenant, queued=now, episode=episode)
                )
            case kinds.RemoveEpisodes(space=space):
                removal = Removal(spaces=[space], subject=write.subject, ids=write.ids)
                box = space_box(keys, "episodes", space)
                boxes["episodes", box, space].append(Item(tenant=keys.tenant, queued=now, removal=removal))
            case kinds.AddFact(fact=fact):
                box = space_box(keys, "facts", fact.space)
                boxes["facts", box, fact.space].append(Item(tenant=keys.tenant, queued=now, fact=fact))
            case kinds.MarkSeen():
                commands += lists.mark_seen(keys, run_id, write, now)
            case kinds.Learn() | kinds.Unlearn():
                commands += lists.learn(keys, write)
            case kinds.AddRails():
                commands += lists.add_rails(keys, write)
            case kinds.AddProcedure():
                commands += procedures.add_procedure(keys, write)
            case kinds.ShowProcedures():
                commands += procedures.show_procedures(keys, run_id, write)
            case kinds.BeginRecall():
                key = keys.of("recalled", run_id, str(write.waits))
                commands.append(["SET", key, repr(write.at), "EX", _RECALL_HOLDS_FOR])
            case kinds.ScoreProcedure():
                commands += procedures.score_procedure(keys, write, now)
            case kinds.ScoreConfidence():
                commands += score_confidence(keys, write)
            case kinds.NoteChild():
                for key in (keys.of("memory-children", ancestor) for ancestor in write.of):
                    commands.append(["SADD", key, as_json([run_id, write.agent])])
                    commands.append(["EXPIRE", key, _CHILDREN_KEPT_FOR])
            case kinds.Review():
                commands += request_review(keys, write.kind, run_id, now)
            case _:
                assert_never(write)
    for (lane, box, space), items in boxes.items():
        commands += [
            *enqueue(keys, lane, box, items, now),
            ["SADD", keys.of("spaces"), space],
            *ring(keys, lane),
        ]
    return commands
