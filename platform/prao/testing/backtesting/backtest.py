"""A backtest: choosing the runs, replaying each, and putting the report together."""

import logging
import math
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from prao.agent.agent import Agent
from prao.agent.definitions import Definition
from prao.agent.loading import Catalog, load_catalog
from prao.base.errors import InvalidInput, NotFound, Unavailable, UnknownAgent, suggest
from prao.client.client import Client
from prao.models.prices import is_priced
from prao.models.providers import Providers, check_model_name
from prao.run.backtests import Aspect, Backtest, Comparison, Departure
from prao.run.queries import When
from prao.run.views import Run
from prao.store import backtests
from prao.testing.backtesting.comparing import differences
from prao.testing.backtesting.histories import History
from prao.testing.backtesting.recorded_model import OLDER_MESSAGES, Allowance, RealModel, unpriced
from prao.testing.backtesting.replaying import Replay, Replayer, old_definition, with_agent
from prao.testing.harness import SCRIPTED, Agents
from prao.testing.recording import earlier_turns
from prao.testing.scripts import Script, ScriptedChat
from prao.testing.writes import is_write

log = logging.getLogger(__name__)

_ASPECTS: tuple[Aspect, ...] = ("writes", "approvals", "status", "calls", "output", "cost")
_COST_MARGIN = 0.2
_NO_USE_REPLAYING = ("queued", "running", "cancelled")


def backtest(
    client: Client,
    agent: str,
    *,
    agents: Agents | None = None,
    since: When | None = "7d",
    until: When | None = None,
    status: str | None = None,
    subject: str | None = None,
    search: str | None = None,
    limit: int | None = None,
    model: str | Script | None = None,
    max_usd: float = 5,
    progress: Callable[[Comparison, int, int], None] | None = None,
) -> Backtest:
    """Replay the past runs of `agent` on that agent as its folder has it now, and report what would change.

    No tool is called and no memory is touched: every call is answered from the run's record. The report is
    also kept for a week, for `Client.backtests`.

    - `client` reads the runs, within its tenant. It may be a Harness.
    - `agents` says where the changed agent is, as for a Harness. By default it is in `PRAO_AGENTS`.
    - `since`, `until`, `status`, `subject` and `search` choose the runs, as in `Client.runs`.
    - `limit` keeps only so many of them, the newest.
    - `model` is a `provider:name` or a Harness's script, to answer in place of the agent's own models.
      Without it, a recorded reply is used again wherever the model would be asked the same thing.
    - `max_usd` is the cap on spending. Once it is reached, no further call to a model is begun.
    - `progress` is called after each run with its Comparison, the number done, and the number in all.
    """
    if not (isinstance(max_usd, int | float) and 0 <= max_usd < math.inf):
        raise InvalidInput("The cap on spending must be a number of dollars, 0 or more.")
    if limit is not None and limit < 1:
        raise InvalidInput("The limit must be 1 or more. Leave it out to replay all the runs.")
    settings = client._settings
    if isinstance(model, str):
        check_model_name(model)
        if not is_priced(model, settings.prices):
            raise InvalidInput(unpriced(model))
    catalog = _catalog(client, agent, agents)
    found = client.runs(agent=agent, since=since, until=until, status=status, subject=subject, search=search)
    wanted = (run for run in found if run.status not in _NO_USE_REPLAYING and not run.undo_of)
    chosen = [_Chosen.of(run) for run in islice(wanted, limit)][::-1]
    if not chosen:
        raise NotFound(
            f"No run of {agent} in this tenant matches, apart from any that are at work or were cancelled. "
            f"Go further back, or see `prao runs --agent {agent}`."
        )

    tried = catalog.agents[agent].definition
    definitions = {name: each.definition for name, each in catalog.agents.items()}
    named = model if isinstance(model, str | None) else SCRIPTED
    if named:
        models = tried.agent.model.model_copy(update={"loop": named, "final": None, "fallback": []})
        definitions[agent] = with_agent(tried, tried.agent.model_copy(update={"model": models}))
    chat = Providers(settings) if isinstance(model, str | None) else ScriptedChat(model)
    default_model = settings.model or named or _model_last_used(client, chosen)
    allowance = Allowance(max_usd)
    done: list[Comparison] = []
    real = RealModel(chat, default_model, replaced=named is not None, allowance=allowance)
    with Replayer(client, catalog, definitions, real) as replayer:
        judge = _Judge(client, replayer, definitions, agent, allowance, reuse=model is None)
        try:
            for each in chosen:
                if each.id not in replayer.replayed:  # as a child of an earlier one
                    done.append(judge.compare(each))
                    if progress:
                        progress(done[-1], len(done), len(chosen))
        except BaseException:
            if done:  # they may have been paid for
                _keep(client, _report(tried, named, len(chosen), done, allowance))
            raise
    report = _report(tried, named, len(done), done, allowance)
    _keep(client, report)
    return report


class _Chosen(NamedTuple):
    """Enough of a run to find it again, since thousands of whole ones would not fit in memory."""

    id: str
    subject: str | None
    created_at: datetime
    status: str
    model_calls: int

    @classmethod
    def of(cls, run: Run) -> "_Chosen":
        return cls(run.id, run.signal.subject, run.created_at, run.status, run.usage.model_calls)


def _catalog(client: Client, agent: str, agents: Agents | None) -> Catalog:
    catalog = load_catalog(client._settings, [agents] if isinstance(agents, str | Path | Agent) else agents)
    if agent in catalog.problems:
        raise InvalidInput("\n  ".join([f"{agent} does not load.", *catalog.problems[agent]]))
    if agent not in catalog.agents:
        raise UnknownAgent(
            f'There is no agent "{agent}" here. {suggest(agent, catalog.agents)} '
            "A backtest needs the agent's folder, in ./agents or in PRAO_AGENTS."
        )
    return catalog


def _model_last_used(client: Client, chosen: Sequence[_Chosen]) -> str | None:
    """For a machine that has no PRAO_MODEL, although the workers have one."""
    for each in reversed(chosen):
        for entry in client.trace(each.id) if each.model_calls else ():
            if (
                entry.type == "model_call"
                and entry.data["purpose"] != "final"
                and "fell_back" not in entry.data
            ):
                old = old_definition(client, client.get(each.id).agent_version)
                if not (old and old.agent.model.loop):
                    return str(entry.data["model"])
                break
    return None


@dataclass
class _Conversation:
    """What the replays of a subject's turns have come to so far."""

    turns: list[str] = field(default_factory=list)
    departed: bool = False
    asked_the_model: bool = False
    broken_at: str | None = None


@dataclass
class _Judge:
    client: Client
    replayer: Replayer
    definitions: dict[str, Definition]
    agent: str
    allowance: Allowance
    reuse: bool
    _conversations: dict[str, _Conversation] = field(default_factory=dict)
    """By the id of each one's latest turn."""

    def compare(self, chosen: _Chosen) -> Comparison:
        about = {"run_id": chosen.id, "subject": chosen.subject, "created_at": chosen.created_at}
        before = self.allowance.spent
        try:
            found = self._judge(History(self.client, chosen.id))
        except NotFound:
            found = {"verdict": "unjudged", "stopped": "It has expired, or a run that belongs to it has."}
        spent = self.allowance.spent - before
        return Comparison.model_validate(about | {"status_was": chosen.status, "usd_spent": spent} | found)

    def _judge(self, past: History) -> dict[str, Any]:
        run = past.run
        talk = self._conversation_before(run)
        self._conversations[run.id] = talk
        if talk.broken_at:
            why = f"Run {talk.broken_at}, earlier in its conversation, could not be replayed to its end."
            return {"verdict": "unjudged", "stopped": why, "usd_was": run.usage.usd}
        old = old_definition(self.client, run.agent_version)
        reuse = self.reuse and not talk.asked_the_model and self._asks_alike(old)
        replay = self._replay(past, talk, reuse=reuse, rehearsing=False)
        found = differences(past, replay.history, self._is_write(old), stopped=bool(replay.stopped))
        aspects, departure, stopped, now = found.aspects, found.first, replay.stopped, replay.history.run
        if replay.answer_refused:
            aspects.add("approvals")
        if not stopped and (replay.asked_the_model or aspects) and _costs_differ(run, now):
            aspects.add("cost")
            was, becomes = (f"cost ${each.usage.usd:.4f}" for each in (run, now))
            departure = departure or Departure(run_id=run.id, agent=run.agent, was=was, now=becomes)
        verdict = "different" if aspects else "same"
        if stopped and not aspects & {"writes", "approvals"}:
            verdict = "unjudged"
        if departure and self._was_over_its_quota(past, departure, old):
            verdict, stopped = "unjudged", "It was over a quota that runs outside this backtest had used."
        notes = ["An earlier turn of its conversation went otherwise."] if talk.departed else []
        if replay.asked_the_model and not talk.turns[:-1] and _saw_older_messages(past):
            notes.append("The real run's model also saw the end of an older conversation.")
        if past.entries("retried"):
            notes.append("The real run was retried, and its calls are those of all its attempts.")
        talk.departed |= bool(aspects)
        return {
            "verdict": verdict,
            "differences": [each for each in _ASPECTS if each in aspects],
            "departure": departure,
            "stopped": stopped,
            "notes": notes,
            "status_was": run.status,
            "status_now": None if stopped else now.status,
            "usd_was": run.usage.usd,
            "usd_now": None if stopped else now.usage.usd,
        }

    def _replay(self, past: History, talk: _Conversation, *, reuse: bool, rehearsing: bool) -> Replay:
        earlier = [History(self.client, each) for each in talk.turns]
        replay = self.replayer.replay(past, earlier, reuse=reuse, rehearsing=rehearsing)
        talk.turns.append(past.run.id)
        talk.asked_the_model |= replay.asked_the_model
        if replay.stopped and past.run.status != "cancelled":
            talk.broken_at = past.run.id
        return replay

    def _conversation_before(self, run: Run) -> _Conversation:
        """Turns that were not chosen are replayed too, on their recorded replies, to set the scene."""
        talk, skipped = _Conversation(), []
        for turn in earlier_turns(self.client, run, self.definitions[self.agent]):
            if turn.id in self._conversations:
                talk = self._conversations.pop(turn.id)
                break
            skipped.append(turn.id)
        for turn_id in reversed(skipped):
            if not talk.broken_at:
                self._replay(History(self.client, turn_id), talk, reuse=True, rehearsing=True)
        return talk

    def _asks_alike(self, old: Definition | None) -> bool:
        """Whether what a prompt does not show is as it was."""
        then, now = old and old.agent, self.definitions[self.agent].agent
        return not then or (
            then.model.settings.model_dump(exclude={"timeout", "stream"})
            == now.model.settings.model_dump(exclude={"timeout", "stream"})
            and (then.memory and then.memory.budget) == (now.memory and now.memory.budget)
        )

    def _is_write(self, old: Definition | None) -> Callable[[str, str], bool]:
        def check(agent: str, tool: str) -> bool:
            tools = dict(old.tools) if old and agent == self.agent else {}
            return is_write(
                tools | (self.definitions[agent].tools if agent in self.definitions else {}), tool
            )

        return check

    def _was_over_its_quota(self, past: History, departure: Departure, old: Definition | None) -> bool:
        for entry in past.entries("guard") if departure.run_id == past.run.id else ():
            said = entry.data
            if (said["guard"], said.get("call")) == ("quota", departure.call) and said["verdict"] != "allow":
                quota = self.definitions[self.agent].rule(said["tool"]).quota
                return quota is not None and (old is None or old.rule(said["tool"]).quota == quota)
        return False


def _saw_older_messages(past: History) -> bool:
    return any(f"## {OLDER_MESSAGES}\n" in prompt.user for _, prompt, _ in past.model_calls[:1])


def _costs_differ(was: Run, now: Run) -> bool:
    old, new = was.usage.usd, now.usage.usd
    return old is not None and new is not None and abs(new - old) > _COST_MARGIN * old


def _report(
    tried: Definition, model: str | None, total: int, runs: list[Comparison], allowance: Allowance
) -> Backtest:
    counts, whole = Counter(each.verdict for each in runs), [each for each in runs if not each.stopped]

    def added(costs: list[float | None]) -> float | None:
        return None if None in costs else sum(filter(None, costs))

    return Backtest(
        id=secrets.token_hex(6),
        agent=tried.agent.name,
        version=tried.version,
        model=model,
        created_at=datetime.now(UTC),
        total=total,
        same=counts["same"],
        different=counts["different"],
        unjudged=counts["unjudged"],
        usd_was=added([each.usd_was for each in whole]),
        usd_now=added([each.usd_now for each in whole]),
        usd_spent=allowance.spent,
        max_usd=allowance.max_usd,
        capped=allowance.capped,
        runs=runs,
    )


def _keep(client: Client, report: Backtest) -> None:
    try:
        backtests.save(client._store.connection, client._keys, report)
    except Unavailable as error:
        log.warning("The report of this backtest could not be kept for later. %s", error)
