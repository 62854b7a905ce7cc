"""The prompt, rebuilt for each call from the run's state. Every part has a ceiling, so the whole has one."""

from collections.abc import Iterator, Sequence

from prao.domain.calls import CallRecord
from prao.domain.chat import Prompt
from prao.domain.durations import moment
from prao.domain.remembering import Recollection
from prao.domain.spending import Spending
from prao.planners.offers import offers
from prao.planners.wording import cut, prompt_file, quoted, sections
from prao.state.workspace import Workspace

_LAST_CALLS = 20
_RESULTS = 16_000
_SIGNAL = 12_000
_MESSAGES = 20
_MESSAGE = 2_000


def planning_prompt(
    space: Workspace, memory: Recollection, history: Sequence[dict[str, str]], used: Spending
) -> Prompt:
    run, agent = space.run, space.agent
    ending = (
        "call finish with the output" if agent.output_schema else "reply with your final answer as plain text"
    )
    instructions = agent.instructions or agent.description
    system = prompt_file("planner.md").format(name=agent.name, ending=ending, instructions=instructions)
    calls = space.calls(max(0, run.calls - _LAST_CALLS))
    parts = [
        ("Decisions already made", [decision.line() for decision in run.decisions]),
        ("Earlier in this conversation", [quoted(line, 2 * _MESSAGE) for line in history]),
        ("The signal", _signal(space)),
        ("Later messages, oldest first", _messages(space)),
        ("Memory is unavailable", _unavailable(memory)),
        *memory.sections.items(),
        ("Your notes", [quoted(note, _MESSAGE) for note in run.notes]),
        ("Guidance from a person", [quoted(note, 2 * _MESSAGE) for note in run.guidance]),
        ("The last plan", [run.last_plan] if run.last_plan else []),
        ("Latest results", _results(space, calls)),
        ("Calls so far", _call_lines(run.calls, calls)),
        ("What went wrong", _setbacks(space)),
        ("Your draft, which has passed its checks: write the final answer now", _draft(space)),
        ("Budget left", _budget(space, used)),
    ]
    return Prompt(system=system.strip(), user=sections(parts), tools=offers(space.definition))


def _signal(space: Workspace) -> Iterator[str]:
    signal, more = space.run.signal, '; read_result(call="signal") has it all'
    yield quoted(signal.model_dump(include={"type", "source", "subject"}, exclude_none=True), _MESSAGE)
    if signal.text:
        yield f"text: {quoted(signal.text, _SIGNAL, more)}"
    if signal.data:
        yield f"data: {quoted(signal.data, _SIGNAL, more)}"


def _messages(space: Workspace) -> Iterator[str]:
    for message in space.run.signal.messages[-_MESSAGES:]:
        said = message.model_dump(include={"text", "data"}, exclude_defaults=True)
        yield quoted(said, _MESSAGE, '; read_result(call="signal") has it all')


def _unavailable(memory: Recollection) -> Iterator[str]:
    if memory.unavailable:
        yield f"So memory may hold more than is shown. {quoted(memory.unavailable, 300)}"


def _results(space: Workspace, calls: Sequence[CallRecord]) -> list[str]:
    """As many of the newest as fit."""
    having = [call for call in calls if call.result.name or call.result.value is not None]
    lines: list[str] = []
    room = _RESULTS
    for call, head in reversed(list(zip(having, space.heads([call.result for call in having]), strict=True))):
        if (room := room - len(head)) < 0:
            break
        if len(head) < call.result.size:
            head = cut(head, call.result.size, f'; read_result(call="{call.id}", offset={len(head)}) goes on')
        lines.append(f"{call.id} {call.tool}: {head}")
    return lines[::-1]


def _call_lines(total: int, calls: Sequence[CallRecord]) -> Iterator[str]:
    if total > _LAST_CALLS:
        yield f"({total - _LAST_CALLS} earlier calls are not shown)"
    yield from (f"{call.id} {call.line()}" for call in calls)


def _setbacks(space: Workspace) -> Iterator[str]:
    yield from (quoted(setback, _MESSAGE) for setback in space.run.setbacks)
    if space.run.diverged:
        yield "The last of these has just happened, and the rest of that plan was dropped. Try another way."


def _draft(space: Workspace) -> list[str]:
    return space.heads([space.run.draft]) if space.run.draft else []


def _budget(space: Workspace, used: Spending) -> Iterator[str]:
    limits = space.agent.limits
    money = "" if limits.usd is None else f", ${limits.usd - used.usd:.4f}"
    yield (
        f"{limits.model_calls - used.model_calls} model calls, "
        f"{limits.tool_calls - used.tool_calls} tool calls, "
        f"{limits.tokens - used.tokens} tokens, {limits.replans - space.run.cycle_replans} replans{money}."
    )
    yield f"It is {moment(space.now):%Y-%m-%dT%H:%MZ, a %A}."
