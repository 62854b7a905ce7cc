"""The model's context: a transcript that only grows at its end, until it is compacted at its ceiling."""

from collections.abc import Iterable, Sequence
from typing import Any

from prao.agent.config import DEFAULT_CONTEXT
from prao.base.durations import moment
from prao.base.values import as_json, fingerprint, shortened
from prao.engine.prompting import compaction, media
from prao.engine.prompting.entries import EntryWriter
from prao.engine.prompting.tool_offers import offers
from prao.engine.prompting.wording import prompt_file, quoted, sections
from prao.memory.api.engine_port import Recollection
from prao.run.chat import ChatMessage, Prompt, Reply
from prao.run.spending import Spending
from prao.run.transcript import (
    BYTES_PER_TOKEN,
    Entry,
    Line,
    Span,
    Transcript,
    estimate_tokens,
    joined,
    prompt_from,
)
from prao.store.runs.conversations import history
from prao.store.runs.transcripts import entry_name
from prao.store.runs.workspace import Workspace

_LEAST_ROOM = 2_000
_NEWLY_RECALLED = 1_500
"""The bytes of memory that may be added to any prompt of a run but the first."""
_NOTES, _GUIDANCE = 6_000, 20_000

Sections = list[tuple[str, list[str]]]


class PromptBuilder:
    """The next request. Nothing is stored until `record`, so a call that fails leaves no mark."""

    def __init__(self, space: Workspace, memory: Recollection, used: Spending, window: int | None) -> None:
        """`window` is the most tokens that the agent's models take in a request, if that is known."""
        self._space, self._run, self._memory = space, space.run, memory
        self._prefix = _prefix(space)
        self._prefix_tokens = estimate_tokens(as_json(self._prefix))
        self._state, untold = self._inherit()
        # By default the ceiling leaves room beside a great many tools.
        asked_for = space.agent.limits.context or max(DEFAULT_CONTEXT, 2 * self._prefix_tokens)
        self.ceiling = min(filter(None, [asked_for, window, self._state.ceiling]))
        self._room = self.ceiling / self._state.scale - self._prefix_tokens
        self._stored = self._state.stored
        self._added: dict[int, Entry] = {}
        self.compacted = False

        stale = self._load()
        room = int(max(self._room, min(self.ceiling - self._prefix_tokens, _LEAST_ROOM), 200))
        news = [entry for run in untold for entry in EntryWriter(space, run, room).entries()]
        own = list(EntryWriter(space, space, room).entries())
        standing = self._new_standing()
        if self._run.transcript and self._run.transcript.begun:
            news += [*own, *standing]
        else:
            news += [*standing, *self._history(), *own]
        self._append([*news, self._user_entry(_status(space, used, memory))])
        over = self.tokens - self._prefix_tokens > self._room
        if over or stale or self._memory_is_full:
            self._compact(cut=over)

    @property
    def tokens(self) -> int:
        """An estimate of the whole request."""
        return self._prefix_tokens + sum([entry.tokens for entry in self._entries])

    def prompt(self) -> Prompt:
        prompt = prompt_from(self._prefix, self._entries)
        for index, message in enumerate(prompt.messages):
            if message.media:
                prompt.messages[index] = media.with_content(self._space, message)
        return prompt

    def record(self, reply: Reply, prompt_name: str) -> None:
        """Store the request's new entries, and the reply after them."""
        run, values, estimate = self._run, self._space.changes.values, self.tokens
        values[prompt_name] |= {"spans": self._spans, "entry": self._stored}
        # Nine letters and digits, which the strictest provider asks for.
        requests = [
            request.model_copy(update={"id": fingerprint(run.id, self._stored, number)[:9]})
            for number, request in enumerate(reply.requests)
        ]
        message = ChatMessage(role="model", text=reply.text, requests=requests, native=reply.native)
        said = reply.text or next((each.args for each in requests if each.tool == "finish"), None)
        lines = [Line(run=run.id, kind="said", text=f"You said: {quoted(said, 600)}")] if said else []
        self._append([Entry(message=message, run=run.id, lines=lines)])
        for index, entry in self._added.items():
            values[entry_name(index)] = entry.model_dump(exclude_defaults=True)
        self._update(
            spans=self._spans,
            stored=self._stored,
            calls=run.calls,
            messages=len(run.signal.messages) + 1,
            unanswered=[(request.id, request.tool) for request in requests],
            finished=False,
            scale=round(max(1, reply.input_tokens / estimate), 3),
        )
        run.transcript, run.last_plan = self._state, ""

    def lower_ceiling(self) -> bool:
        """After a provider has refused the request as too long. False if there is little left to cut."""
        lower = int(self.tokens * self._state.scale * 0.6)
        if lower < self._prefix_tokens + _LEAST_ROOM // 2 or lower >= self.ceiling:
            return False
        self._run.transcript = (self._run.transcript or Transcript()).model_copy(update={"ceiling": lower})
        return True

    def _inherit(self) -> tuple[Transcript, Sequence[Workspace]]:
        """The transcript to go on from, and the earlier runs that it does not tell of to their ends."""
        own = self._run.transcript or Transcript()
        if own.begun or self._run.solving:
            return own, []
        earlier = self._space.earlier
        self._run.tainted |= any(each.run.tainted for each in earlier)
        for index in reversed(range(len(earlier))):
            theirs = earlier[index].run.transcript
            if theirs and theirs.begun:
                ours = {"stored": own.stored, "first": own.first, "ceiling": own.ceiling or theirs.ceiling}
                return theirs.model_copy(update=ours), earlier[index:]
        return own, earlier

    def _load(self) -> bool:
        """Returns whether something in view has since expired or been taken back."""
        space, spans = self._space, self._state.spans
        found = space.store.transcripts.read(space.keys, spans)
        self._entries = list(filter(None, found))
        self._spans = spans
        told_of = {entry.run for entry in self._entries}
        told_of.update(line.run for entry in self._entries[:1] for line in entry.lines)
        self._live = space.store.runs.existing(space.keys, told_of - {self._run.id})
        self._live |= {self._run.id, *(each.run.id for each in space.earlier if not self._state.begun)}
        expired = len(self._entries) < len(found) or not told_of <= self._live
        if expired:
            places = zip(_places(spans), found, strict=True)
            self._keep([(place, entry) for place, entry in places if entry and entry.run in self._live])
        forgets = space.store.forgets(space.keys)
        forgotten = forgets != self._state.forgets and bool(self._state.recalled or self._state.standing)
        self._update(forgets=forgets)
        return expired or forgotten

    def _new_standing(self) -> list[Entry]:
        """The decisions, notes, guidance and memory that are not in view yet."""
        state, run = self._state, self._run
        rulings = _rulings([self._space])
        in_view = set(state.standing)
        new = [
            (heading, [each for each in lines if _mark(each) not in in_view]) for heading, lines in rulings
        ]
        self._update(standing=[_mark(line) for _, lines in rulings for line in lines])
        room = self._memory_room - sum(state.recalled.values())
        recalled, all_fit = self._recall(min(room, _NEWLY_RECALLED) if state.begun else room)
        # A conversation's new request deserves the memory that suits it, more than the old ones do.
        self._memory_is_full = not all_fit and bool(state.recalled) and not state.begun
        text = sections([new[0], *recalled, *new[1:]])
        return [Entry(message=self._user_message(text), run=run.id, kind="standing")] if text else []

    @property
    def _memory_room(self) -> float:
        policy = self._space.agent.memory
        return min(4 * policy.budget, max(self._room, _LEAST_ROOM) * BYTES_PER_TOKEN / 4) if policy else 0

    def _recall(self, room: float) -> tuple[Sections, bool]:
        """The lines of memory that are new and fit in `room` bytes, and whether that is all that are new."""
        recalled, chosen, all_fit = dict(self._state.recalled), Sections(), True
        for heading, lines in self._memory.sections.items():
            chosen.append((heading, []))
            for line in lines:
                size = len(line.encode()) + 1
                if _mark(line) in recalled:
                    continue
                if size > room:
                    all_fit = False
                    continue
                room -= size
                recalled[_mark(line)] = size
                chosen[-1][1].append(line)
        self._update(recalled=recalled)
        return chosen, all_fit

    def _history(self) -> list[Entry]:
        """After a silence a new conversation begins, which sees only the last messages of the old."""
        space, run = self._space, self._run
        if not (space.agent.conversation and run.signal.subject) or (run.earlier and not run.solving):
            return []
        said = [
            quoted(each, 4_000)
            for each in history(space.store.connection, space.keys, run.agent, run.signal.subject)
        ]
        if not said:
            return []
        run.tainted = True
        message = self._user_message(sections([("Earlier in this conversation", said)]))
        lines = [Line(run=run.id, kind="said", text=space.settings.mask(each)) for each in said]
        return [Entry(message=message, run=run.id, lines=lines)]

    def _compact(self, *, cut: bool) -> None:
        """State afresh all that stands. With `cut`, also turn the older entries into lines."""
        self.compacted = True
        self._update(recalled={})
        decisions, *others = _rulings([*self._space.earlier, self._space])
        standing = self._space.settings.mask(
            sections([decisions, *self._recall(self._memory_room)[0], *others])
        )
        pairs = list(zip(_places(self._spans), self._entries, strict=True))
        old = [entry for _, entry in pairs if entry.kind == "summary"]
        pairs = [(place, entry) for place, entry in pairs if entry.kind == "exchange"]
        entries = [entry for _, entry in pairs]
        room = self._room - estimate_tokens(standing)
        most = self.ceiling - self._prefix_tokens - estimate_tokens(standing)
        # From the gentlest cut to the one that leaves only the last line, until the request fits.
        points = [compaction.cut_point(entries, room, most * 0.8), len(entries) - 1]
        for point in points if cut else [0, *points]:
            point = min(point, len(entries) - 1)
            summary = compaction.summary(
                self._run.id, standing, old + entries[:point], self._live, max(room, most / 4)
            )
            self._keep([(Span(self._run.id, self._stored, self._stored + 1), summary), *pairs[point:]])
            if self.tokens <= self.ceiling:
                break
        in_view = {place.start for place, _ in pairs[point:] if place.run == self._run.id}
        self._added = {index: entry for index, entry in self._added.items() if index in in_view}
        self._added[self._stored] = summary
        self._stored += 1

    def _keep(self, pairs: Sequence[tuple[Span, Entry]]) -> None:
        self._spans = joined(place for place, _ in pairs)
        self._entries = [entry for _, entry in pairs]

    def _append(self, entries: Sequence[Entry]) -> None:
        self._added |= dict(enumerate(entries, self._stored))
        self._spans = joined([*self._spans, Span(self._run.id, self._stored, self._stored + len(entries))])
        self._entries += entries
        self._stored += len(entries)

    def _update(self, **fields: Any) -> None:
        self._state = self._state.model_copy(update=fields)

    def _user_message(self, text: str) -> ChatMessage:
        return ChatMessage(role="user", text=self._space.settings.mask(text))

    def _user_entry(self, text: str) -> Entry:
        return Entry(message=self._user_message(text), run=self._run.id)


def _prefix(space: Workspace) -> dict[str, Any]:
    agent = space.agent
    ending = "call finish with the output" if space.output_schema else "reply with your answer as plain text"
    if agent.conversation and not space.run.solving:
        ending += (
            ". To ask the sender something, make the question your answer: their reply is the next signal"
        )
    instructions = agent.instructions or agent.description
    system = prompt_file("solver.md" if space.run.solving else "planner.md").format(
        name=agent.name, ending=ending, instructions=instructions
    )
    return {"system": space.settings.mask(system.strip()), "tools": offers(space)}


def _rulings(spaces: Sequence[Workspace]) -> Sections:
    """What every prompt holds whole. The last of the runs is the one under way."""
    runs = [space.run for space in spaces]
    return [
        ("Decisions already made", [decision.line() for decision in runs[-1].decisions]),
        ("Your notes", _newest([note for run in runs for note in run.notes], _NOTES)),
        ("Guidance from a person", _newest([note for run in runs for note in run.guidance], _GUIDANCE)),
    ]


def _newest(notes: list[str], room: int) -> list[str]:
    """A run's own always fit. Those of a long conversation may not."""
    kept: list[str] = []
    for note in reversed(notes):
        room -= len(note)
        if room < 0:
            return [f"({len(notes) - len(kept)} older ones are not shown)", *kept]
        kept.insert(0, as_json(note))
    return kept


def _mark(line: str) -> str:
    return fingerprint(line)[:10]


def _places(spans: Iterable[Span]) -> list[Span]:
    return [Span(run, index, index + 1) for run, start, end in spans for index in range(start, end)]


def _status(space: Workspace, used: Spending, memory: Recollection) -> str:
    """What changes with every call. It is short and comes last."""
    limits, solving = space.agent.limits, space.run.solving
    model_calls, tool_calls = limits.model_calls - used.model_calls, limits.tool_calls - used.tool_calls
    if solving:
        model_calls, tool_calls = min(model_calls, solving.model_calls), min(tool_calls, solving.tool_calls)
    left = [
        f"{model_calls} model calls"
        + (" (this one, so give your result now)" if solving and model_calls == 1 else ""),
        f"{tool_calls} tool calls",
        *([] if limits.tokens is None else [f"{limits.tokens - used.tokens} tokens"]),
        f"{limits.replans - space.run.cycle_replans} replans",
        *([] if limits.usd is None else [f"${limits.usd - used.usd:.4f}"]),
    ]
    unavailable = memory.unavailable and as_json(shortened(memory.unavailable, 300))
    return sections(
        [
            (
                "Memory is unavailable",
                [f"So it may hold more than is shown. {unavailable}"] if unavailable else [],
            ),
            ("Budget left", [f"{', '.join(left)}. It is {moment(space.now):%Y-%m-%dT%H:%MZ, a %A}."]),
        ]
    )
