"""Tools that answer from a run's record. No tool's code is run here, whether it reads or writes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from prao.agent.definitions import Definition
from prao.agent.loading import Catalog
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool
from prao.base.errors import InvalidInput, NothingFound, ToolError
from prao.base.results import Packed
from prao.base.secrets import AgentSettings
from prao.base.values import as_json
from prao.run.calls import Call, spelled
from prao.run.meta_tools import once
from prao.runtime.tools.local import LocalTools
from prao.testing.backtesting.histories import History, Stop

UNRECORDED = "The backtest has no record of this call."
_NEVER_REACHED_THE_TOOL = ("Invalid arguments for ", "There is no tool ")


@dataclass
class _Record:
    history: History
    call: Call
    traced: dict[str, Any]
    canonical: Any = None

    def give(self, ctx: ToolContext) -> Any:
        if self.call.error:
            raise (NothingFound if self.traced.get("nothing_found") else ToolError)(self.call.error)
        if self.traced.get("files"):
            files = self.history.client.files(self.history.run.id)
            for written in self.traced["files"]:  # in a conversation, a name ends in its run's tag
                name = written if written in files else written.rpartition("@")[0]
                if name in files:
                    ctx.attach(name, files[name])
        return Packed(as_json(self.call.result).encode(), self.traced.get("decimals", ""))


def _records(history: History) -> defaultdict[tuple[str, str], list[_Record]]:
    found: defaultdict[tuple[str, str], list[_Record]] = defaultdict(list)
    for each in history.family():
        traced = {entry.data["call"]: entry.data for entry in each.entries("called")}
        for call in each.run.calls:
            answered = call.status in ("done", "failed", "uncertain")
            if answered and not (call.error or "").startswith(_NEVER_REACHED_THE_TOOL):
                found[each.run.agent, call.tool].append(_Record(each, call, traced.get(call.id, {})))
    return found


class RecordedTools(LocalTools):
    def __init__(self, catalog: Catalog, stop: Stop) -> None:
        super().__init__(catalog)
        self._stop = stop

    def load(self, past: History, earlier: Sequence[History]) -> None:
        """`earlier` are the turns of its conversation before it, whose reads may be made again."""
        self._past, self._unused = past, _records(past)
        self._made = set(self._unused)
        self._used: defaultdict[tuple[str, str], list[_Record]] = defaultdict(list)
        for turn in earlier:
            for key, records in _records(turn).items():
                self._used[key] += records

    def tool(self, definition: Definition, name: str) -> Tool[..., Any]:
        tool = super().tool(definition, name)
        if tool.options.cache:  # or one run would get the result that another was given
            tool = copy(tool)
            tool.options = tool.options.model_copy(update={"cache": 0})
        return tool

    def settings(self, definition: Definition, tenant: str | None) -> AgentSettings:
        """A write that was really made must not turn into a draft because this machine lacks its key."""
        settings, agent = super().settings(definition, tenant), definition.agent.name
        made = [spec for name, spec in definition.tools.items() if (agent, name) in self._made]
        unset = [name for spec in made for name in spec.requires if not settings.resolved.get(name)]
        secret = [name for name in unset if name not in settings.open]
        return replace(settings, resolved=settings.resolved | dict.fromkeys(secret, "stand-in"))

    def start(
        self,
        tool: Tool[..., Any],
        function: Callable[..., Any],
        values: Mapping[str, Any],
        ctx: ToolContext,
        timeout: float,
    ) -> Future[Any]:
        answer: Future[Any] = Future()
        try:
            answer.set_result(self._find(ctx.agent, tool, values).give(ctx))
        except ToolError as error:
            answer.set_exception(error)
        return answer

    def once(self, agent: str, args: Mapping[str, Any], body: Callable[[], Any]) -> Any:
        return self._find(agent, once, args).call.result

    def _find(self, agent: str, tool: Tool[..., Any], values: Mapping[str, Any]) -> _Record:
        """The nth equal call gets the nth record. A read that is made once more gets the last again."""
        wanted, reads = _canonical(tool, values), tool.options.effect == "read"
        unused, used = self._unused[agent, tool.name], self._used[agent, tool.name]

        def fits(record: _Record) -> bool:
            record.canonical = record.canonical or _canonical(tool, record.call.args)
            return self._past.alike(record.canonical, wanted)

        place = next((place for place, record in enumerate(unused) if fits(record)), None)
        if place is not None:
            used.append(unused.pop(place))
        record = next(filter(fits, reversed(used)), None) if reads or place is not None else None
        if record and record.call.status != "uncertain":
            return record
        call = spelled(tool.name, wanted)
        if record:
            self._stop(f"It is not known what came of {call} in the real run.")
        elif reads:
            self._stop(f"It asks for {call}, which the real run did not read.")
        else:
            self._stop(f"It would make the write {call}, which the real run did not make.")
        raise ToolError(UNRECORDED)


def _canonical(tool: Tool[..., Any], args: Mapping[str, Any]) -> dict[str, Any]:
    """By today's tool, so that an argument that has gained a default makes no difference."""
    try:
        return tool.bind(args).canonical
    except InvalidInput:
        return dict(args)
