"""The task `prao.reflect`: one model call about a run that replanned, failed or was corrected."""

import logging
from dataclasses import dataclass

from prao.agent.definitions import Definition
from prao.base.settings import Settings
from prao.memory.api.backing import Author
from prao.memory.api.memory import Memory
from prao.memory.records.questions import Stores
from prao.memory.records.scope import MemoryScope
from prao.memory.redis.backing import MemoryBacking
from prao.memory.redis.reviews import Due, Reviews
from prao.memory.redis.write_commands import commands_for
from prao.memory.service.lessons import Lessons
from prao.memory.service.reviewed_runs import ReviewedRuns
from prao.run.chat import Chat, ModelBusy, ModelRefused, Reply
from prao.run.spending import Spending
from prao.run.transitions import Changes
from prao.run.views import Run
from prao.store import stats
from prao.store.connection import Command, Connection
from prao.store.runs.reader import Runs
from prao.store.runs.run_data import RunData

log = logging.getLogger(__name__)

_TIMEOUT = 120
_LEASE = _TIMEOUT + 60
_ATTEMPTS = 5
_FIRST_PAUSE = 30


@dataclass(frozen=True)
class Reflection:
    settings: Settings
    connection: Connection
    runs: ReviewedRuns
    stores: Stores
    chat: Chat

    def __call__(self, due: Due) -> None:
        reviews = Reviews(self.connection, "reflect")
        if not (attempt := reviews.begin(due, _LEASE)):
            return
        try:
            loaded = self.runs.load(*due) if attempt <= _ATTEMPTS else None
            reviews.finish(due, self._lessons(*loaded) if loaded else [])
        except ModelBusy as busy:
            reviews.put_off(due, max(busy.after or 0, _FIRST_PAUSE * 2 ** (attempt - 1)))
        except ModelRefused as error:
            log.warning("Run %s goes without reflection: %s", due[0], error)
            reviews.finish(due, [])

    def _lessons(self, run: Run, definition: Definition) -> list[Command]:
        keys, now, agent = self.connection.keys(run.tenant), self.connection.now(), definition.agent
        model, allowance = agent.model.loop or self.settings.model, agent.limits.usd_per_day
        [found] = Runs(self.connection).states(keys, [run.id])
        if not (found and model):
            return []
        if allowance is not None and stats.usd_today(self.connection, keys, run.agent, now) >= allowance:
            log.info("Run %s goes without reflection: %s has spent its usd_per_day.", run.id, run.agent)
            return []
        state = found[1]
        author = Author(run.id, f"reflection {state.calls}", run.signal.subject, state.tainted, now)
        backing = MemoryBacking(self.connection, self.stores, MemoryScope.of(run.tenant, definition))
        memory = Memory(backing, definition, author)
        lessons = Lessons(run, state, RunData(self.connection, keys.run(run.id)).trace(), memory)
        reply = self.chat.ask(model, lessons.prompt, timeout=_TIMEOUT)
        lessons.keep(reply.text)
        # The run may have been forgotten or erased while the model thought.
        kept = memory.writes if self.runs.load(run.id, run.tenant) else []
        cost = Changes(spent=_cost(reply), counts={"reflection_usd": reply.usd or 0})
        spent = stats.commands(keys, state, cost, now, self.settings.retention)
        return [*commands_for(keys, run.id, kept, now), *spent]


def _cost(reply: Reply) -> Spending:
    tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    return Spending(model_calls=1, usd=reply.usd or 0, unpriced_calls=int(reply.usd is None), **tokens)
